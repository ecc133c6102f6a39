import { expect, test } from 'vitest'
import { createdSince } from './created.ts'

const file = { mode: 0o100644, hash: 'x' }
const made = (path) => ({ path, after: file })
const removed = (path) => ({ path, before: file })
const turn = (id, changes, patch = {}) => [
  { id, role: 'user', parts: [{ id: `${id}-text`, type: 'text', text: id }] },
  { id: `${id}-step`, role: 'assistant', parts: [{ id: `${id}-patch`, type: 'patch', calls: [], changes, ...patch }] },
]

test('goes by the first change to each path since the boundary that is still in effect', () => {
  const messages = [
    ...turn('one', [made('new'), removed('old')]),
    ...turn('two', [removed('new'), made('old')]),
    ...turn('three', [made('taken back')], { reverted: true }),
  ]
  const since = (messageId) => [...createdSince(messages, { messageId })]
  expect(['one', 'two', 'two-step', 'three'].map(since)).toEqual([['new'], ['old'], ['old'], []])
})
