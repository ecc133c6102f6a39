import { expect, test } from 'vitest'
import { MemoryStore } from '../../store/index.ts'
import { storeSuite } from './suite.ts'

/** Each replaces methods of a sound store, and is named with the case that must catch it. */
const FAULTS = {
  'shares no object': (store) => {
    let cached
    return {
      get: async (id) => (cached ??= await store.get(id)),
      update: async (...args) => (cached = await store.update(...args)),
    }
  },
  'only one of two creations': (store) => ({ create: (...args) => store.create(...args).catch(() => {}) }),
  'loses none of many updates': (store) => ({
    async update(id, change) {
      const stale = await store.get(id)
      return store.update(id, (_, now) => change(stale, now))
    },
  }),
  'fails part of the way': (store) => ({
    async update(id, change) {
      await store.update(id, (record, now) => ({ ...change(record, now), record, events: [] }))
      return store.update(id, change)
    },
  }),
  'replaces a message in its place': (store) => ({
    messages: async (id) => (await store.messages(id)).sort((a, b) => a.id.localeCompare(b.id)),
  }),
  'just the range': (store) => ({ messages: (id, range) => store.messages(id, range && { limit: range.limit }) }),
  'a growing message': (store) => ({
    update: (id, change) =>
      store.update(id, (...args) => {
        const next = change(...args)
        return next.record.log.after > 0 ? { ...next, messages: [] } : next
      }),
  }),
  'the events after any id': (store) => ({ events: (id, after) => store.events(id, after - 1) }),
  'keeps NUL': (store) => ({
    create: (record, messages) =>
      store.create({ ...record, info: { ...record.info, title: record.info.title.split('\0')[0] } }, messages),
  }),
  'matches metadata': (store) => ({ list: (query) => store.list({ ...query, metadata: {} }) }),
  'pages through': (store) => ({ list: (query) => store.list({ ...query, cursor: undefined }) }),
  'deletes all of one session': () => ({ delete: async () => {} }),
  'tells a watcher of a write': (store) => ({
    watch: (id, listener) => store.watch(id, (record) => record && listener(record)),
  }),
  'a watcher that has stopped': (store) => ({ watch: (...args) => store.watch(...args) && (() => {}) }),
}

test.each(Object.keys(FAULTS))('a broken store fails the case "%s"', async (words) => {
  const broken = () => {
    const store = new MemoryStore()
    const fault = FAULTS[words](store)
    return new Proxy(store, { get: (_, method) => fault[method] ?? store[method]?.bind(store) })
  }
  const found = storeSuite(broken, { watchTimeoutMs: 50 }).find(({ name }) => name.includes(words))
  await expect(found.run()).rejects.toMatchObject({ code: 'ERR_ASSERTION' })
})
