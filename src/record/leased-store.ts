import type { Lease } from './lease.ts'
import type { SessionStore } from './store.ts'

const leases = new WeakMap<SessionStore, Lease>()

/** The store as a lease's holder hands it to a port: reads see its gathered changes, and writes carry its epoch. */
export function storeUnder(lease: Lease): SessionStore {
  const { store, sessionId } = lease
  const view: SessionStore = {
    get: (id) => lease.catchUp().then(() => store.get(id)),
    messages: (id) => lease.catchUp().then(() => store.messages(id)),
    update: (id, change) => (id === sessionId ? lease.flush(change) : store.update(id, change)),
    create: (record, messages) => store.create(record, messages),
    list: (query) => store.list(query),
    events: (id, after) => store.events(id, after),
    delete: (id) => store.delete(id),
    watch: (id, listener) => store.watch(id, listener),
    close: () => store.close(),
  }
  leases.set(view, lease)
  return view
}

/** The lease that a store was handed over with, if any. */
export function leaseOf(store: SessionStore): Lease | undefined {
  return leases.get(store)
}
