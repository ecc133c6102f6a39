import assert from 'node:assert/strict'
import { newRecord } from '../../record/index.ts'
import { AWKWARD, type Checks, listed } from './support.ts'

export const LISTS: Checks = {
  async 'lists the latest first, and follows changes to what it lists by'(store) {
    for (const [id, updatedAt] of Object.entries({ a: 9, b: 1_800_000_000_000, c: 10 })) {
      await store.create(newRecord({ id, updatedAt, worktree: '/old', metadata: { user: 'old' } }))
    }
    assert.deepEqual(await listed(store), ['b', 'c', 'a'])
    for (const info of [{ updatedAt: 11 }, { worktree: '/new' }, { metadata: { user: 'new' } }]) {
      await store.update('a', (record) => ({ record: { ...record, info: { ...record.info, ...info } } }))
    }
    assert.deepEqual(await listed(store), ['b', 'a', 'c'])
    assert.deepEqual(await listed(store, { worktree: '/new', metadata: { user: 'new' } }), ['a'])
    assert.deepEqual(await listed(store, { metadata: { user: 'old' } }), ['b', 'c'])
  },

  async 'pages through each session once, also where times are equal'(store) {
    const ids = ['a', 'B', 'c"', 'c#', 'é', '🧗', 'g', 'h']
    for (const [at, id] of ids.entries()) await store.create(newRecord({ id, updatedAt: at % 2 }))
    const seen: string[] = []
    let cursor: string | undefined
    for (const size of [3, 3, 2]) {
      const page = await store.list({ limit: 3, cursor })
      assert.equal(page.records.length, size)
      seen.push(...page.records.map(({ info }) => info.id))
      cursor = page.cursor
    }
    assert.deepEqual([seen.toSorted(), cursor], [ids.toSorted(), undefined])
  },

  async 'lists 100 at a time by default'(store) {
    for (let at = 0; at < 101; at++) await store.create(newRecord({ id: `s${at}`, updatedAt: at }))
    const { records, cursor } = await store.list()
    assert.deepEqual([records.length, await listed(store, { cursor })], [100, ['s0']])
  },

  async 'matches metadata by type and whole value, in any order of keys'(store) {
    const values = [1, '1', true, 'true', null, 'null', '', [1], [1, 2], { a: 1 }, { a: 1, b: 2 }]
    for (const [at, value] of values.entries()) await store.create(newRecord({ id: `${at}`, metadata: { value, at } }))
    for (const [at, value] of values.entries())
      assert.deepEqual(await listed(store, { metadata: { value } }), [`${at}`])
    assert.deepEqual(await listed(store, { metadata: { value: { b: 2, a: 1 }, at: 10 } }), ['10'])
    assert.deepEqual(await listed(store, { metadata: { value: 1, at: 10 } }), [])
  },

  async 'takes an undefined value in a filter to mean that the key is absent'(store) {
    await store.create(newRecord({ id: 'owned', metadata: { user: 'a' } }))
    await store.create(newRecord({ id: 'unowned' }))
    assert.deepEqual(await listed(store, { metadata: { user: undefined } }), ['unowned'])
  },

  async 'tells similar worktrees, keys and values apart'(store) {
    for (const [at, text] of AWKWARD.entries()) {
      await store.create(newRecord({ id: `${at}`, worktree: text, metadata: { user: text, [text]: 1 } }))
    }
    for (const [at, text] of AWKWARD.entries()) {
      for (const query of [{ worktree: text }, { metadata: { user: text } }, { metadata: { [text]: 1 } }]) {
        assert.deepEqual(await listed(store, query), [`${at}`])
      }
    }
  },
}
