import { expect, test } from 'vitest'
import { z } from 'zod'
import { describedBy } from '../../src/executor/index.ts'
import { agentWith, callsOf, tool } from '../support/runs.ts'

/** Makes one call, and returns it with the arguments that each stage saw. */
async function send(parameters, args) {
  const seen = []
  const agent = agentWith([{ calls: [{ name: 't', args }] }, 'done'], {
    tools: [tool('t', (args) => void seen.push(args), { parameters })],
    beforeToolCall: ({ call }) => void seen.push(call.args),
    permissions: { ask: ({ args }) => seen.push(args) && 'allow' },
    afterToolCall: ({ call }) => void seen.push(call.args),
  })
  return { seen, call: callsOf((await agent.run('go').result).messages)[0] }
}

const tree = z.object({ n: z.int(), kids: z.lazy(() => z.array(tree)).optional() })
const tagged = z.discriminatedUnion('is', [
  z.object({ is: z.literal('text'), v: z.string() }),
  z.object({ is: z.literal('count'), v: z.int() }),
])

test.each([
  ['2', z.int(), 2],
  ['-1.5', z.number(), -1.5],
  ['2', z.literal([1, 2]), 2],
  ['False', z.boolean(), false],
  ['null', z.int().nullable(), null],
  [null, z.int().optional(), undefined],
  [null, z.int().nullish(), null],
  ['', z.int().optional(), undefined],
  ['', z.string().optional(), ''],
  ['2', z.union([z.string(), z.int()]), '2'],
  ['["1", 2]', z.array(z.int()), [1, 2]],
  ['a', z.array(z.string()), ['a']],
  ['3', z.array(z.int()), [3]],
  [['1', 'true'], z.tuple([z.int(), z.boolean()]), [1, true]],
  ['{"a": "1"}', z.record(z.string(), z.int()), { a: 1 }],
  [{ n: '1', kids: { n: '2', kids: null } }, tree, { n: 1, kids: [{ n: 2 }] }],
  [{ is: 'count', v: '1' }, tagged, { is: 'count', v: 1 }],
])('%j is taken alike by every stage, under each kind of schema (%#)', async (sent, field, x) => {
  const schema = z.object({ x: field })
  const json = z.toJSONSchema(schema)
  for (const parameters of [schema, json, describedBy(json)]) {
    const { seen, call } = await send(parameters, { x: sent })
    expect(seen).toEqual([{ x }, { x }, { x }, { x }])
    expect(call).toMatchObject({ status: 'succeeded', args: { x: sent } })
  }
})

test.each([
  ['', z.int()],
  ['2.5', z.int()],
  ['0x10', z.int()],
  ['12345678901234567890', z.number()],
  ['yes', z.boolean()],
  [1, z.boolean()],
  [1.1, z.string()],
  [{ a: 1 }, z.string()],
  [null, z.string()],
  [null, z.array(z.string())],
  ['["a", ', z.array(z.string())],
  ['['.repeat(3_000) + ']'.repeat(3_000), z.array(z.unknown())],
])('a value with no plain meaning is refused (%#)', async (x, field) => {
  const { call } = await send(z.object({ x: field }), { x })
  expect(call).toMatchObject({ status: 'failed', content: expect.stringContaining('x: Invalid') })
})

test('arguments that were encoded twice are taken', async () => {
  const { seen } = await send(z.object({ x: z.int() }), JSON.stringify('{"x": 1}'))
  expect(seen[2]).toEqual({ x: 1 })
})

test("a schema's own conversion comes first", async () => {
  const x = z.preprocess((value) => (typeof value === 'string' ? value.split(',') : value), z.array(z.string()))
  expect((await send(z.object({ x }), { x: 'a,b' })).seen[2]).toEqual({ x: ['a', 'b'] })
})
