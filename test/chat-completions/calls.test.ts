import fc from 'fast-check'
import { expect, test } from 'vitest'
import { delta, STOP, says, serve, sse } from './support.ts'

const piece = (index, id, name, args) => ({ index, id, function: { name, arguments: args } })
const [A, B] = ['{"at":"a"}', '{"at":"b"}']
const TWO = [
  ['look', { at: 'a' }],
  ['look', { at: 'b' }],
]
const _ = undefined

async function callsFrom(pieces) {
  const stream = sse(...pieces.map((call) => delta({ tool_calls: [call].flat() })), STOP, '[DONE]')
  const { agent, ran, requests } = await serve((_body, _response, index) => (index === 0 ? stream : says('Done')))
  expect(await agent.run('Go').result).toMatchObject({ status: 'completed', text: 'Done' })
  const [, { tool_calls: calls }, ...results] = requests[1].body.messages
  expect(results.map((result) => result.tool_call_id)).toEqual([...new Set(calls.map(({ id }) => id))])
  return ran
}

test.each([
  ['whole, in one chunk', [[piece(0, 'x', 'look', A), piece(1, 'y', 'look', B)]]],
  [
    'interleaved',
    [piece(0, 'x', 'look', ''), piece(1, 'y', 'look', '{"at":'), piece(0, _, _, A), piece(1, _, _, '"b"}')],
  ],
  ['all at index 0', [piece(0, 'x', 'look', A), piece(0, 'y', 'look', '{"at"'), piece(0, _, _, ':"b"}')]],
  ['with no index', [piece(_, 'x', 'look', '{"at"'), piece(_, _, _, ':"a"}'), piece(_, 'y', 'look', B)]],
  ['with no index and empty ids', [piece(null, '', 'look', A), piece(null, '', 'look', B)]],
  ['with one id', [piece(0, 'x', 'look', A), piece(1, 'x', 'look', B)]],
  ['from index 1', [piece(1, 'x', 'look', A), piece(2, 'y', 'look', B)]],
  [
    'with an index that counts pieces',
    [piece(0, 'x', 'look', '{"at"'), piece(1, _, _, ':"a"}'), piece(2, 'y', 'look', B)],
  ],
  [
    'with a new id for each piece',
    [piece(0, 'x', 'look', '{"at"'), piece(0, 'y', '', ':"a"}'), piece(1, 'z', 'look', B)],
  ],
  [
    'with the name in each piece',
    [piece(0, 'x', 'look', '{"at"'), piece(0, _, 'look', ':"a"}'), piece(0, _, 'look', ''), piece(1, 'y', 'look', B)],
  ],
  ['with the name in pieces', [piece(0, 'x', 'lo', ''), piece(0, _, 'ok', A), piece(1, 'y', 'look', B)]],
  ['with the name last', [piece(0, 'x', null, A), piece(0, _, 'look', null), piece(1, 'y', 'look', B)]],
  ['with objects for arguments', [piece(0, 'x', 'look', { at: 'a' }), piece(1, 'y', 'look', { at: 'b' })]],
  ['after empty arguments', [piece(0, 'x', 'look', '{}'), piece(0, _, _, A), piece(1, 'y', 'look', B)]],
  [
    'and then again, whole',
    [piece(0, 'x', 'look', '{"at"'), piece(0, _, _, ':"a"}'), piece(0, 'x', 'look', A), piece(1, 'y', 'look', B)],
  ],
  ['before an empty piece', [piece(0, 'x', 'look', A), piece(1, 'y', 'look', B), piece(2, _, _, '')]],
])('two calls are told apart when they come %s', async (_how, pieces) => {
  expect(await callsFrom(pieces)).toEqual(TWO)
})

test('calls without arguments are told apart at one index', async () => {
  const pieces = [piece(0, 'x', 'look', ''), piece(0, 'y', 'list', ''), piece(0, 'z', 'list', _)]
  expect(await callsFrom(pieces)).toEqual(['look', 'list', 'list'].map((name) => [name, {}]))
})

test('arguments survive any cutting, however the server numbers its pieces', async () => {
  const text = fc.string({ unit: fc.constantFrom('{', '}', '"', '\\', ' ', 'é', '😀'), maxLength: 6 })
  const call = fc.record({
    args: fc.record({ text, inner: fc.record({ text }) }),
    size: fc.integer({ min: 1, max: 12 }),
  })
  const style = fc.record({ index: fc.constantFrom('own', 'zero', 'none'), repeats: fc.subarray(['id', 'name']) })
  await fc.assert(
    fc.asyncProperty(fc.array(call, { minLength: 1, maxLength: 3 }), style, async (calls, { index, repeats }) => {
      const pieces = calls.flatMap(({ args, size }, at) =>
        JSON.stringify(args)
          .match(new RegExp(`.{1,${size}}`, 'gs'))
          .map((part, nth) => {
            const sent = (field, value) => (nth === 0 || repeats.includes(field) ? value : _)
            return piece({ own: at, zero: 0 }[index], sent('id', `id${at}`), sent('name', 'look'), part)
          }),
      )
      expect(await callsFrom(pieces)).toEqual(calls.map(({ args }) => ['look', args]))
    }),
    { seed: 1, numRuns: 60 },
  )
})
