import type { SessionStore } from '../../record/index.ts'
import { LISTS } from './lists.ts'
import { watchChecks } from './watches.ts'
import { WRITES } from './writes.ts'

export interface StoreCase {
  name: string
  /** Rejects if the store is at fault. */
  run(): Promise<void>
}

export interface StoreSuiteOptions {
  /** How long a watcher may take to hear of a write. 2,000 by default. */
  watchTimeoutMs?: number
}

/**
 * What a `SessionStore` must do, as cases for any test runner. Each asks for an empty store, and closes it.
 *
 * @example
 * for (const { name, run } of storeSuite(() => new MyStore())) test(name, run)
 */
export function storeSuite(
  createStore: () => SessionStore | Promise<SessionStore>,
  { watchTimeoutMs = 2_000 }: StoreSuiteOptions = {},
): StoreCase[] {
  return Object.entries({ ...WRITES, ...LISTS, ...watchChecks(watchTimeoutMs) }).map(([name, check]) => ({
    name,
    async run() {
      const store = await createStore()
      try {
        await check(store)
      } finally {
        await store.close()
      }
    },
  }))
}
