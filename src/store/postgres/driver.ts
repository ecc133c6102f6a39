import { randomUUID } from 'node:crypto'
import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type QueryResult,
} from 'kysely'
import type { Pool, PoolClient } from 'pg'
import { BelayError, messageOf } from '../../messages/index.ts'
import type { Db } from '../sql/schema.ts'
import { explain, Interrupted, retrying } from './errors.ts'

export const CHANNEL = 'belay'

/** The timeout frees the row lock of a process that froze in mid-write, which would block its successor for ever. */
const BEGIN = "begin isolation level read committed; set local idle_in_transaction_session_timeout = '5s'"
/** For a lock that is not freed that way. It is below a query's own limit, so that the error can name the cause. */
const LOCK_WAIT_MS = 15_000

const ANNOUNCE = `
  insert into belay_receipts (connection, serial) values ($2, $3)
  on conflict (connection) do update set serial = $3, touched_at = now()
  returning pg_notify('${CHANNEL}', $1)`

/** Reads a connection's last receipt. It is a write, so that it waits for the transaction in doubt to end. */
const LAST_COMMIT = `
  insert into belay_receipts (connection, serial) values ($1, 0)
  on conflict (connection) do update set touched_at = now()
  returning serial`

/**
 * Notifies on commit. It also writes a receipt, which shows whether the commit happened if the server's reply is lost.
 */
export async function announce(transaction: Db, payload: string): Promise<void> {
  await transaction.executeQuery(CompiledQuery.raw(ANNOUNCE, [payload]))
}

export function connect(pool: Pool, name: string, retryMs: number, lockWaitMs: number = LOCK_WAIT_MS): Db {
  return new Kysely({
    dialect: {
      createDriver: () => new PoolDriver(pool, name, retryMs, lockWaitMs),
      createAdapter: () => new PostgresAdapter(),
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: (db) => new PostgresIntrospector(db),
    },
  })
}

class Connection implements DatabaseConnection {
  readonly id = randomUUID()
  /** Counts the transactions that have left a receipt. */
  serial = 0
  hasReceipt = false
  readonly #client: PoolClient
  readonly #name: string
  #state: 'held' | 'released' = 'held'

  constructor(client: PoolClient, name: string) {
    this.#client = client
    this.#name = name
    // The next query reports the error. Without a listener, the event would end the process.
    client.on('error', () => {})
  }

  hold(): this {
    this.#state = 'held'
    return this
  }

  release(broken = false): void {
    if (this.#state === 'held') this.#client.release(broken)
    this.#state = 'released'
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    this.hasReceipt ||= sql === ANNOUNCE
    const values = sql === ANNOUNCE ? [...parameters, this.id, ++this.serial] : [...parameters]
    try {
      return { rows: (await this.#client.query(sql, values)).rows }
    } catch (cause) {
      const error = explain(cause, this.#name)
      if (error instanceof Interrupted) this.release(true)
      throw error
    }
  }

  async rollBack(): Promise<void> {
    if (this.#state === 'held') await this.#client.query('rollback').catch(() => this.release(true))
  }

  streamQuery(): never {
    throw new Error('The store streams no queries.')
  }
}

/** Unlike Kysely's own driver, it never leaves a commit in doubt while the server can be asked. */
class PoolDriver implements Driver {
  readonly #pool: Pool
  readonly #name: string
  readonly #retryMs: number
  readonly #begin: CompiledQuery
  readonly #connections = new WeakMap<PoolClient, Connection>()

  constructor(pool: Pool, name: string, retryMs: number, lockWaitMs: number) {
    this.#pool = pool
    this.#name = name
    this.#retryMs = retryMs
    this.#begin = CompiledQuery.raw(`${BEGIN}; set local lock_timeout = ${lockWaitMs}`)
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<Connection> {
    // `connect` throws at once if it cannot read a certificate.
    const connecting = (async () => this.#pool.connect())()
    const client = await connecting.catch((error: unknown) => Promise.reject(explain(error, this.#name)))
    const connection = this.#connections.get(client) ?? new Connection(client, this.#name)
    this.#connections.set(client, connection)
    return connection.hold()
  }

  async beginTransaction(connection: Connection): Promise<void> {
    connection.hasReceipt = false
    await connection.executeQuery(this.#begin)
  }

  async commitTransaction(connection: Connection): Promise<void> {
    try {
      await connection.executeQuery(CompiledQuery.raw('commit'))
    } catch (error) {
      if (!(error instanceof Interrupted && connection.hasReceipt && (await this.#committed(connection)))) throw error
    }
  }

  rollbackTransaction(connection: Connection): Promise<void> {
    return connection.rollBack()
  }

  async releaseConnection(connection: Connection): Promise<void> {
    connection.release()
  }

  destroy(): Promise<void> {
    return this.#pool.end()
  }

  async #committed({ id, serial }: Connection): Promise<boolean> {
    const ask = async (): Promise<boolean> => {
      const other = await this.acquireConnection()
      const asking = other.executeQuery<{ serial: string }>(CompiledQuery.raw(LAST_COMMIT, [id]))
      return Number((await asking.finally(() => other.release())).rows[0]?.serial) === serial
    }
    return retrying(this.#retryMs, ask).catch((cause: unknown) => {
      throw new BelayError('store-failed', `${messageOf(cause)} The last write may or may not be stored.`, { cause })
    })
  }
}
