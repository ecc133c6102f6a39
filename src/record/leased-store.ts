import type { Lease } from './lease.ts'
import type { SessionStore } from './store.ts'

/**
 * The store that a lease's holder hands to a port. Its reads see the holder's gathered changes, and its writes to that
 * session go through the lease.
 */
export class LeasedStore implements SessionStore {
  readonly lease: Lease

  constructor(lease: Lease) {
    this.lease = lease
  }

  // These are fields and not methods, so that a port can spread the store into a wrapper of its own.
  readonly get: SessionStore['get'] = (id) => this.lease.catchUp().then(() => this.lease.store.get(id))
  readonly messages: SessionStore['messages'] = (id, range) =>
    this.lease.catchUp().then(() => this.lease.store.messages(id, range))
  readonly update: SessionStore['update'] = (id, change) =>
    id === this.lease.sessionId ? this.lease.flush(change) : this.lease.store.update(id, change)
  readonly create: SessionStore['create'] = (record, messages) => this.lease.store.create(record, messages)
  readonly list: SessionStore['list'] = (query) => this.lease.store.list(query)
  readonly events: SessionStore['events'] = (id, after) => this.lease.store.events(id, after)
  readonly delete: SessionStore['delete'] = (id) => this.lease.store.delete(id)
  readonly watch: SessionStore['watch'] = (id, listener) => this.lease.store.watch(id, listener)
  readonly close: SessionStore['close'] = () => this.lease.store.close()
}
