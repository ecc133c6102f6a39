import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { scratchDir } from '../../test/support/scratch.ts'
import { newRecord } from '../record/index.ts'
import { SqliteStore } from './index.ts'
import {
  eventsFromJson,
  eventsToJson,
  messageFromJson,
  messageToJson,
  recordFromJson,
  recordToJson,
} from './long-lists.ts'

const changes = Array.from({ length: 2500 }, (_, at) => ({
  path: `földer/${at}`,
  after: { mode: 33188, hash: 'a'.repeat(40) },
}))
const patch = { id: 'p', type: 'patch', calls: [], changes, uncovered: [], onRequest: { writer: 'unknown', changes } }
const message = { id: 'm', role: 'assistant', createdAt: 1, parts: [patch] }

test.each([
  ['a message', message, messageToJson, messageFromJson],
  ['an event', [{ id: 1, type: 'part', messageId: 'm', part: patch }], eventsToJson, eventsFromJson],
  [
    'a record',
    { ...newRecord({ id: 's' }), reverts: [[], changes], journal: { changes } },
    recordToJson,
    recordFromJson,
  ],
])('the long lists of %s are stored small, and read as they were by any means', (_, value, toJson, fromJson) => {
  const json = toJson(value)
  expect(json.length).toBeLessThan(JSON.stringify(value).length / 4)
  expect(toJson(fromJson(json))).toBe(json)
  expect(JSON.stringify(fromJson(json))).toBe(JSON.stringify(value))
  expect(structuredClone(fromJson(json))).toEqual(value)
  expect(fromJson(JSON.stringify(value))).toEqual(value)
})

test('a list that is changed or replaced after it is loaded is stored in its new form', () => {
  const loaded = messageFromJson(messageToJson(message))
  loaded.parts[0].changes.pop()
  loaded.parts[0].onRequest.changes = []
  const [stored] = messageFromJson(messageToJson(loaded)).parts
  expect([stored.changes, stored.onRequest.changes]).toEqual([changes.slice(0, -1), []])
})

test("a user's data that looks like a compressed list is left alone", () => {
  const data = { list: { $blocks: ['no'] } }
  const withCall = { ...message, parts: [{ id: 't', type: 'tool', args: data }, patch] }
  const record = { ...newRecord({ id: 's', metadata: data }), reverts: [changes] }
  expect([messageFromJson(messageToJson(withCall)), recordFromJson(recordToJson(record))]).toEqual([withCall, record])
})

test.each([false, true])(
  'a large patch is read whole from its message and its event, with growing %s',
  async (grows) => {
    const store = new SqliteStore(join(scratchDir(), 'sessions.db'))
    onTestFinished(() => store.close())
    await store.create(newRecord({ id: 's' }), [{ ...message, parts: [] }])
    const events = [{ id: 1, type: 'part', runId: 'r', messageId: 'm', part: patch }]
    await store.update('s', (record) => ({ record, messages: [message], growing: grows ? [message] : [], events }))
    expect([await store.messages('s'), await store.events('s', 0)]).toEqual([[message], events])
  },
)
