import fc from 'fast-check'
import { expect, test } from 'vitest'
import { pack, unpack } from './packed-events.ts'

const call = {
  type: 'tool-update',
  runId: 'r',
  messageId: 'm',
  partId: 'call',
  callId: 'c',
  name: 'task',
  subAgent: true,
}

/** Each step usually goes on from the last delta, and now and then differs from it in one way. */
function eventsOf(steps) {
  let [id, offset, depth] = [0, 0, 0]
  return steps.map(({ text, twist }) => {
    id += twist === 'id' ? 2 : 1
    if (twist === 'offset') offset = 0
    if (twist === 'depth') depth = (depth + 1) % 3
    let event = { type: 'text-delta', runId: 'r', messageId: 'm', partId: twist === 'part' ? 'q' : 'p', offset, text }
    offset += text.length
    if (twist === 'field') event.mine = 1
    if (twist === 'other') event = { type: 'compacting', runId: 'r' }
    for (let level = 0; level < depth; level++) event = { ...call, progress: event }
    return { ...event, id }
  })
}

test('any events come back from their packed JSON as they were', () => {
  const twist = fc.constantFrom('id', 'offset', 'depth', 'part', 'field', 'other', ...Array(12).fill('none'))
  const steps = fc.array(
    fc.record({
      text: fc.constantFrom('', 'a', 'word ', 'w'.repeat(44), 'w'.repeat(70_000), '\ud83e', '\uddd7', '\0'),
      twist,
    }),
    {
      size: 'medium',
    },
  )
  const property = fc.property(steps.map(eventsOf), (events) => {
    expect(JSON.parse(JSON.stringify(pack(events, []))).flatMap(unpack)).toEqual(events)
  })
  fc.assert(property, { seed: 1, numRuns: 200 })
})

test.each([0, 1, 2])('the deltas of a reply %i sub-agents deep become one event', (depth) => {
  const steps = Array.from({ length: 50 }, (_, at) => ({ text: 'word ', twist: at < depth ? 'depth' : 'none' }))
  expect(pack(eventsOf(steps).slice(depth), [])).toHaveLength(1)
})
