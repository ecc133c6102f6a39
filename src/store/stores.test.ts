import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { scratchDir } from '../../test/support/scratch.ts'
import { newRecord } from '../record/index.ts'
import { storeSuite } from '../testing/index.ts'
import { MemoryStore, SqliteStore } from './index.ts'

const sqlite = () => new SqliteStore(join(scratchDir(), 'sessions.db'))

describe.each([
  ['MemoryStore', () => new MemoryStore()],
  ['SqliteStore', sqlite],
])('%s', (_, createStore) => {
  for (const { name, run } of storeSuite(createStore, { watchTimeoutMs: 60_000 })) test(name, run)

  test.each([{ limit: 0 }, { limit: 1.5 }, { limit: true }, { cursor: 'nonsense' }])('refuses to list by %j', (query) =>
    expect(createStore().list(query)).rejects.toMatchObject({ code: 'invalid-input' }),
  )

  test('finishes a write in progress as it closes, and refuses later calls', async () => {
    const store = createStore()
    await Promise.all([store.create(newRecord({ id: 's' })), store.close(), store.close()])
    await expect(store.get('s')).rejects.toMatchObject({ code: 'store-closed' })
  })
})

test('both stores hold the same after any series of writes', async () => {
  const stores = [new MemoryStore(), sqlite()]
  const id = fc.constantFrom('a', 'a\0', '\ud800', '\udfff', '🧗')
  const step = fc.record({
    messages: fc.array(fc.record({ id, value: fc.jsonValue({ maxDepth: 2 }) }), { maxLength: 4 }),
    remove: fc.array(id, { maxLength: 2 }),
  })
  const property = fc.asyncProperty(fc.array(step), async (steps) => {
    const held = []
    for (const store of stores) {
      await store.delete('s')
      await store.create(newRecord({ id: 's', createdAt: 1, updatedAt: 1 }))
      for (const step of steps) await store.update('s', (record) => ({ record, ...step }))
      held.push([await store.get('s'), await store.messages('s')])
    }
    expect(held[1]).toEqual(held[0])
  })
  await fc.assert(property, { seed: 1, numRuns: 40 })
  await stores[1].close()
})
