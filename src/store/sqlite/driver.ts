import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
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
import Database from 'libsql'
import { BelayError, messageOf } from '../../messages/index.ts'
import { storeClosed, storeCorrupt } from '../errors.ts'
import type { Executor } from '../sql/queries.ts'
import type { Db } from '../sql/schema.ts'

/** SQLite's own wait for a lock blocks the thread, so it is short. The rest of the wait is on timers. */
const BLOCK_MS = 3
const LOCK_WAIT_MS = 10_000
const MAX_STATEMENTS = 100

type Mode = 'ro' | 'rw'

/** Direct access to the single connection. On a short query, Kysely takes more time than SQLite does. */
export interface RawConnection {
  /** Runs `work` while nothing else uses the connection. */
  hold<T>(work: (connection: Executor) => Promise<T>): Promise<T>
  transact<T>(work: (transaction: Executor) => Promise<T>): Promise<T>
  /** Changes with each commit by another connection. It is polled often, so it is synchronous and does not queue. */
  dataVersion(): unknown
}

export type SqliteDb = Db & { raw: RawConnection }

export function connect(path: string, mode: Mode): SqliteDb {
  const driver = new LibsqlDriver(path, mode)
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
  const advice = hasCode(error, 'SQLITE_BUSY')
    ? `Another program has held it for ${LOCK_WAIT_MS / 1000} s. Close that one, and try again.`
    : 'Check that it is a file that you may write, on a disk with room.'
  return new BelayError('store-failed', `Could not use ${path}: ${messageOf(error)}. ${advice}`, { cause: error })
}

export function hasCode(error: unknown, prefix: string): boolean {
  return String((error as { code?: unknown } | undefined)?.code).startsWith(prefix)
}

/** Kysely's own SQLite driver prepares each query anew, and begins transactions without the write lock. */
class LibsqlDriver implements Driver, DatabaseConnection, RawConnection {
  readonly #path: string
  readonly #mode: Mode
  readonly #statements = new Map<string, { statement: Database.Statement; reads: boolean }>()
  readonly #waiting: (() => void)[] = []
  #database: Database.Database | undefined
  #taken = false

  constructor(path: string, mode: Mode) {
    this.#path = path
    this.#mode = mode
  }

  async init(): Promise<void> {
    this.#database = new Database(`${pathToFileURL(this.#path)}?mode=${this.#mode}`)
    this.#database.exec(`pragma busy_timeout = ${BLOCK_MS}`)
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
    return this.#retryWhileBusy((database) => void database.exec('begin immediate'))
  }

  commitTransaction(): Promise<void> {
    return this.#retryWhileBusy((database) => void database.exec('commit'))
  }

  rollbackTransaction(): Promise<void> {
    // After some failures, such as a full disk, SQLite has rolled back by itself.
    return this.#retryWhileBusy((database) => void (database.inTransaction && database.exec('rollback')))
  }

  executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    return this.#retryWhileBusy((database) => {
      // libsql aborts the process on a value of any other type.
      const bad = parameters.findIndex(
        (value) => value !== null && typeof value !== 'string' && typeof value !== 'number',
      )
      if (bad >= 0) throw new BelayError('invalid-input', `The store needs text or a number, not ${parameters[bad]}.`)
      const { statement, reads } = this.#prepared(database, sql)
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

  transact<T>(work: (transaction: Executor) => Promise<T>): Promise<T> {
    return this.hold(async () => {
      await this.beginTransaction()
      try {
        const value = await work(this)
        await this.commitTransaction()
        return value
      } catch (error) {
        await this.rollbackTransaction()
        throw error
      }
    })
  }

  dataVersion(): unknown {
    if (!this.#database) throw storeClosed()
    const [row] = this.#prepared(this.#database, 'pragma data_version').statement.all([])
    return (row as { data_version: number }).data_version
  }

  streamQuery(): never {
    throw new BelayError('unsupported', 'The SQLite store does not stream rows.')
  }

  async destroy(): Promise<void> {
    await this.acquireConnection()
    this.#statements.clear()
    this.#database?.close()
    this.#database = undefined
    await this.releaseConnection()
  }

  #prepared(database: Database.Database, sql: string): { statement: Database.Statement; reads: boolean } {
    let prepared = this.#statements.get(sql)
    if (!prepared) {
      if (this.#statements.size >= MAX_STATEMENTS) this.#statements.clear()
      const statement = database.prepare(sql)
      prepared = { statement, reads: statement.columns().length > 0 }
      this.#statements.set(sql, prepared)
    }
    return prepared
  }

  async #retryWhileBusy<T>(work: (database: Database.Database) => T): Promise<T> {
    if (!this.#database) throw storeClosed()
    for (const deadline = performance.now() + LOCK_WAIT_MS; ; await sleep(1 + Math.random() * 4)) {
      try {
        return work(this.#database)
      } catch (error) {
        if (!hasCode(error, 'SQLITE_BUSY') || performance.now() > deadline) throw explain(error, this.#path)
      }
    }
  }
}
