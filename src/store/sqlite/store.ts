import { resolve } from 'node:path'
import { BelayError, checkOneOf, missingFile } from '../../messages/index.ts'
import { keepOutOfSnapshots } from '../../snapshot/index.ts'
import { SqlStore } from '../sql/store.ts'

export interface SqliteStoreOptions {
  /** The database file. It is created if need be, and so is its folder. */
  path: string
  /** What a finished write survives: the death of the `process` (the default), or `power-loss` too, which is slower. */
  durability?: 'process' | 'power-loss'
}

/**
 * Keeps sessions in one file, which processes on one machine can share. It is opened at first use.
 *
 * @example
 * const runtime = await createRuntime({ agent, store: new SqliteStore({ path: 'data/sessions.db' }) })
 */
export class SqliteStore extends SqlStore {
  constructor(options: SqliteStoreOptions | string) {
    const { path, durability = 'process' } = typeof options === 'string' ? { path: options } : { ...options }
    if (typeof path !== 'string' || path === '' || path === ':memory:') {
      const message = `SqliteStore needs the path of a file, not ${JSON.stringify(path)}. MemoryStore needs none.`
      throw new BelayError('invalid-option', message)
    }
    checkOneOf('durability', durability, ['process', 'power-loss'])
    const file = resolve(path)
    for (const suffix of ['', '-wal', '-shm']) keepOutOfSnapshots(file + suffix)
    const syncEachWrite = durability === 'power-loss'
    super(file, async () => {
      // Imported by itself, since Node 20 would also report its failure within `open.ts` as an unhandled rejection.
      await import('libsql').catch((cause: unknown) => {
        throw missingFile('SQLite library, libsql', cause)
      })
      return (await import('./open.ts')).openSqlite(file, { syncEachWrite })
    })
  }
}
