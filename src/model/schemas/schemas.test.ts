import { expect, test } from 'vitest'
import { basicSchema } from './basic.ts'
import { portableSchema } from './portable.ts'

const [number, string] = [{ type: 'number' }, { type: 'string' }]
const object = (properties: object, rest = {}) => ({ type: 'object', properties, ...rest })

test('a tuple gets the form of 2020-12, at any depth, and data that looks like one is left alone', () => {
  const pair = { type: 'array', items: [number, string], additionalItems: false, default: { items: [1] } }
  const adapted = {
    type: 'array',
    prefixItems: pair.items,
    items: { anyOf: pair.items },
    maxItems: 2,
    default: pair.default,
  }
  expect(portableSchema(object({ items: { anyOf: [pair] } }))).toEqual(object({ items: { anyOf: [adapted] } }))
})

test('the alternatives at a root become one object, which requires what they all do', () => {
  const $defs = { b: object({ kind: { const: 'b' } }, { required: ['kind'] }) }
  const oneOf = [object({ kind: { const: 'a' }, size: number }, { required: ['kind', 'size'] }), { $ref: '#/$defs/b' }]
  expect(portableSchema({ oneOf, $defs })).toEqual({
    ...object({ kind: { anyOf: [{ const: 'a' }, { const: 'b' }] }, size: number }, { required: ['kind'], $defs }),
    description: expect.stringContaining('"required":["kind","size"]'),
  })
})

test.each([
  [
    { type: ['string', 'null'], pattern: '^a', description: 'A' },
    { ...string, description: 'A' },
  ],
  [{ anyOf: [{ const: 'a' }, { const: 'b' }, { type: 'null' }] }, { ...string, enum: ['a', 'b'] }],
  [{ enum: [1, 2] }, number],
  [{ type: 'array' }, { type: 'array', items: string }],
  [{ $ref: '#' }, object({})],
  [{ $ref: '#/$defs/node' }, object({ next: object({}) })],
  [{ type: 'object', required: ['absent'] }, object({}, { required: [] })],
  [true, string],
])('the field %j is cut down to %j', (field, basic) => {
  const $defs = { node: object({ next: { $ref: '#/$defs/node' } }) }
  expect(basicSchema(object({ field }, { $defs }))).toEqual(object({ field: basic }))
})
