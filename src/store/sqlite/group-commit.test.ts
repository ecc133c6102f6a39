import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { scratchDir } from '../../../test/support/scratch.ts'
import { newRecord } from '../../record/index.ts'
import { SqliteStore } from '../index.ts'

test('a write that fails half-way leaves nothing, and spares those that share its commit', async () => {
  const store = new SqliteStore(join(scratchDir(), 'db'))
  onTestFinished(() => store.close())
  await Promise.all(['a', 'b', 'c'].map((id) => store.create(newRecord({ id }))))
  const good = { id: 'good', role: 'user', createdAt: 0, parts: [] }
  const writes = { a: [good], b: [good, { id: 'not JSON', createdAt: 1n }], c: [good] }
  const results = await Promise.allSettled(
    Object.entries(writes).map(([id, messages]) => store.update(id, (record) => ({ record, messages }))),
  )
  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled'])
  expect(await Promise.all(['a', 'b', 'c'].map((id) => store.messages(id)))).toEqual([[good], [], [good]])
  expect((await store.get('b')).revision).toBe(0)
})

test("a stop's write goes ahead of other sessions' text, but not of its own session's", async () => {
  const store = new SqliteStore(join(scratchDir(), 'db'))
  onTestFinished(() => store.close())
  const ids = Array.from({ length: 100 }, (_, at) => `s${at}`)
  await Promise.all(ids.map((id) => store.create(newRecord({ id }))))
  const order = []
  const write = (id, name, hints) => store.update(id, (record) => order.push(name) && { record }, hints)
  await Promise.all([...ids.map((id) => write(id, id, { canWait: true })), write('s99', 'stop')])
  expect(order).toEqual(['s99', 'stop', ...ids.slice(0, 99)])
})
