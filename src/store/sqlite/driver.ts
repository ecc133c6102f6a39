import { setTimeout as sleep } from 'node:timers/promises'
import {
  type CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
} from 'kysely'
import type Database from 'libsql'
import { BelayError, messageOf } from '../../messages/index.ts'
import { describeBlocker, lockHolderOf } from '../../process/index.ts'
import { storeClosed, storeCorrupt } from '../errors.ts'
import type { Executor } from '../sql/queries.ts'
import type { Db } from '../sql/schema.ts'
import { FileHandle, type Mode } from './handle.ts'

const LOCK_WAIT_MS = 10_000
/** Each try blocks the thread for a moment, so a lock that has been held this long is tried less often. */
const EAGER_MS = 1_000
const SLOW_RETRY_MS = 50
const MAX_STATEMENTS = 100
/** The byte of the `-shm` file that a writer locks (https://sqlite.org/walformat.html#wal_locks). */
const WRITE_LOCK_BYTE = 120

/** Someone else held the write lock for as long as a writer waits. */
export class LockTimeout extends BelayError {}

/** Direct access to the single connection. On a short query, Kysely takes more time than SQLite does. */
export interface RawConnection {
  /** Runs `work` while nothing else uses the connection. */
  hold<T>(work: (connection: Executor) => Promise<T>): Promise<T>
  transact<T>(work: (transaction: Executor) => Promise<T>): Promise<T>
  /** Changes with each commit by another connection. It is polled often, so it is synchronous and does not queue. */
  dataVersion(): unknown
  /** From now on, reads and commits fail if the file or its log is no longer the one at its path. */
  watchFiles(): void
  assertInPlace(): void
}

export type SqliteDb = Db & { raw: RawConnection }

export function connect(path: string, mode: Mode, lockWaitMs: number = LOCK_WAIT_MS): SqliteDb {
  const driver = new LibsqlDriver(path, mode, lockWaitMs)
  const db: Db = new Kysely({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (db) => new SqliteIntrospector(db),
    },
  })
  return Object.assign(db, { raw: driver })
}

export function explain(error: unknown, path: string): BelayError {
  if (error instanceof BelayError) return error
  if (hasCode(error, 'SQLITE_CORRUPT') || hasCode(error, 'SQLITE_NOTADB')) {
    return storeCorrupt(path, messageOf(error), error)
  }
  const advice = 'Check that it is a file that you may write, on a disk with room.'
  return new BelayError('store-failed', `Could not use ${path}: ${messageOf(error)}. ${advice}`, { cause: error })
}

function lockTimeout(path: string, ms: number, cause: unknown): LockTimeout {
  const pid = lockHolderOf(`${path}-shm`, WRITE_LOCK_BYTE) ?? lockHolderOf(path)
  const who = pid ? describeBlocker(pid) : 'another program. Close that one, and try again.'
  return new LockTimeout('store-failed', `${path} has been locked for ${ms / 1000} s by ${who}`, { cause })
}

export function hasCode(error: unknown, prefix: string): boolean {
  return String((error as { code?: unknown } | undefined)?.code).startsWith(prefix)
}

/** Kysely's own SQLite driver prepares each query anew, and begins transactions without the write lock. */
class LibsqlDriver implements Driver, DatabaseConnection, RawConnection {
  readonly #path: string
  readonly #mode: Mode
  readonly #lockWaitMs: number
  readonly #statements = new Map<string, { statement: Database.Statement; reads: boolean }>()
  readonly #waiting: (() => void)[] = []
  #handle: FileHandle | undefined
  #taken = false

  constructor(path: string, mode: Mode, lockWaitMs: number) {
    this.#path = path
    this.#mode = mode
    this.#lockWaitMs = lockWaitMs
  }

  async init(): Promise<void> {
    const handle = new FileHandle(this.#path, this.#mode)
    this.#handle = handle
    await this.#retryWhileBusy(() => handle.attach()).catch((error: unknown) => {
      handle.close()
      throw error
    })
  }

  async acquireConnection(): Promise<DatabaseConnection> {
    if (this.#taken) await new Promise<void>((resolve) => this.#waiting.push(resolve))
    this.#taken = true
    return this
  }

  async releaseConnection(): Promise<void> {
    const next = this.#waiting.shift()
    if (next) next()
    else this.#taken = false
  }

  beginTransaction(): Promise<void> {
    return this.#retryWhileBusy(begin)
  }

  commitTransaction(): Promise<void> {
    return this.#retryWhileBusy((handle) => {
      handle.assertInPlace()
      handle.database.exec('commit')
    })
  }

  rollbackTransaction(): Promise<void> {
    // After some failures, such as a full disk, SQLite has rolled back by itself.
    return this.#retryWhileBusy(({ database }) => void (database.inTransaction && database.exec('rollback')))
  }

  executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    return this.#retryWhileBusy((handle) => {
      if (!handle.database.inTransaction) handle.assertInPlace()
      // libsql aborts the process on a value of any other type.
      const bad = parameters.findIndex(
        (value) => value !== null && typeof value !== 'string' && typeof value !== 'number',
      )
      if (bad >= 0) throw new BelayError('invalid-input', `The store needs text or a number, not ${parameters[bad]}.`)
      const { statement, reads } = this.#prepared(handle, sql)
      if (reads) return { rows: statement.all(parameters) as Row[] }
      statement.run(parameters)
      return { rows: [] }
    })
  }

  async hold<T>(work: (connection: Executor) => Promise<T>): Promise<T> {
    await this.acquireConnection()
    try {
      return await work(this)
    } finally {
      void this.releaseConnection()
    }
  }

  async transact<T>(work: (transaction: Executor) => Promise<T>): Promise<T> {
    // The connection is given up between tries, so that reads go on while someone else has the write lock.
    await this.#retryWhileBusy(async () => {
      await this.acquireConnection()
      try {
        if (!this.#handle) throw storeClosed()
        begin(this.#handle)
      } catch (error) {
        void this.releaseConnection()
        throw error
      }
    })
    try {
      const value = await work(this)
      await this.commitTransaction()
      return value
    } catch (error) {
      await this.rollbackTransaction()
      throw error
    } finally {
      void this.releaseConnection()
    }
  }

  dataVersion(): unknown {
    if (!this.#handle) throw storeClosed()
    const [row] = this.#prepared(this.#handle, 'pragma data_version').statement.all([])
    return (row as { data_version: number }).data_version
  }

  watchFiles(): void {
    this.#handle?.watchFiles()
  }

  assertInPlace(): void {
    this.#handle?.assertInPlace()
  }

  streamQuery(): never {
    throw new BelayError('unsupported', 'The SQLite store does not stream rows.')
  }

  async destroy(): Promise<void> {
    await this.acquireConnection()
    this.#statements.clear()
    this.#handle?.close()
    this.#handle = undefined
    await this.releaseConnection()
  }

  #prepared(handle: FileHandle, sql: string): { statement: Database.Statement; reads: boolean } {
    let prepared = this.#statements.get(sql)
    if (!prepared) {
      if (this.#statements.size >= MAX_STATEMENTS) this.#statements.clear()
      const statement = handle.prepare(sql)
      prepared = { statement, reads: statement.columns().length > 0 }
      this.#statements.set(sql, prepared)
    }
    return prepared
  }

  async #retryWhileBusy<T>(work: (handle: FileHandle) => T | Promise<T>): Promise<T> {
    for (const start = performance.now(); ; ) {
      if (!this.#handle) throw storeClosed()
      try {
        return await work(this.#handle)
      } catch (error) {
        if (!hasCode(error, 'SQLITE_BUSY')) throw explain(error, this.#path)
        const waited = performance.now() - start
        if (waited > this.#lockWaitMs) throw lockTimeout(this.#path, this.#lockWaitMs, error)
        await sleep(waited > EAGER_MS ? SLOW_RETRY_MS : 1 + Math.random() * 4)
      }
    }
  }
}

function begin({ database }: FileHandle): void {
  database.exec('begin immediate')
}
