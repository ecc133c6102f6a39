import { Socket } from 'node:net'
import { sql } from 'kysely'
import { BelayError, importPeer } from '../../messages/index.ts'
import { atMost } from '../../scope/index.ts'
import { type Db, migrate, stepsOf } from '../sql/schema.ts'
import type { SqlDatabase } from '../sql/store.ts'
import { Notifications } from './changes.ts'
import { connect } from './driver.ts'
import { notRetryable } from './errors.ts'
import type { Settings } from './options.ts'
import { Relay } from './relay.ts'
import { SessionWrites } from './row-locks.ts'

export interface PostgresDatabase extends SqlDatabase {
  relay: Relay
}

/** "belay" in ASCII. */
const MIGRATION_LOCK = 0x62656c6179
const SWEEP_MS = 3_600_000
/** A server that is frozen never answers a goodbye. */
const GOODBYE_MS = 2_000

/** Tables that only Postgres needs. Their rows are short-lived, so they are outside the migrations. */
const TRANSIENT_TABLES = {
  belay_receipts: 'connection uuid primary key, serial bigint not null',
  belay_relay: 'id text primary key, json text not null',
}

export async function openPostgres(
  { name, connectionString, ...settings }: Settings,
  lockWaitMs?: number,
): Promise<PostgresDatabase> {
  const { Client, Pool } = (await importPeer('PostgresStore', 'pg', () => import('pg'))).default
  const sockets = new Set<Socket>()
  const config = {
    connectionString,
    fallback_application_name: 'belay',
    keepAlive: true,
    connectionTimeoutMillis: 10_000,
    query_timeout: 20_000,
    stream(): Socket {
      const socket: Socket = new Socket().once('close', () => sockets.delete(socket))
      sockets.add(socket)
      return socket
    },
  }
  const pool = new Pool({ ...config, max: settings.maxConnections, allowExitOnIdle: true })
  // The pool replaces an idle connection that fails.
  pool.on('error', () => {})
  const db = connect(pool, name, settings.retryMs, lockWaitMs)
  try {
    await db.transaction().execute((trx) => prepare(trx, name))
    await sweep(db)
  } catch (error) {
    await disconnect(db.destroy(), sockets)
    // A server that was never reached is more likely a wrong URL than a restart.
    throw notRetryable(error)
  }
  const notifications = new Notifications(db, () => new Client(config))
  const writes = new SessionWrites(db, name)
  const sweeper = setInterval(() => sweep(db).catch(() => {}), SWEEP_MS).unref()
  return {
    db,
    rowLocks: true,
    write: (work, { sessionId }) => writes.write(sessionId, work),
    relay: new Relay(db, settings.retryMs),
    async now(trx) {
      const { rows } = await sql<{ ms: string }>`select extract(epoch from clock_timestamp()) * 1000 as ms`.execute(trx)
      return Math.floor(Number(rows[0]?.ms))
    },
    announce: (trx, sessionId) => notifications.announce(trx, sessionId),
    listen: (watched) => notifications.listen(watched),
    async close() {
      clearInterval(sweeper)
      await disconnect(Promise.all([notifications.close(), db.destroy()]), sockets)
    },
  }
}

async function disconnect(ending: Promise<unknown>, sockets: ReadonlySet<Socket>): Promise<void> {
  const closed = [...sockets].map((socket) => new Promise((resolve) => socket.once('close', resolve)))
  await atMost(GOODBYE_MS, Promise.all([ending, ...closed]))
  for (const socket of sockets) socket.destroy()
}

async function prepare(trx: Db, name: string): Promise<void> {
  const lock = sql<{ encoding: string }>`
    select pg_advisory_xact_lock(${MIGRATION_LOCK}), current_setting('server_encoding') as encoding`
  const encoding = (await lock.execute(trx)).rows[0]?.encoding
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new BelayError('store-failed', `${name} holds only ${encoding} text. Create a database with encoding UTF8.`)
  }
  const listing = sql<{ tablename: string }>`select tablename from pg_tables where schemaname = current_schema()`
  const tables = (await listing.execute(trx)).rows.map(({ tablename }) => tablename)
  await migrate(trx, await stepsOf(trx, tables, name))
  for (const [table, columns] of Object.entries(TRANSIENT_TABLES)) {
    if (tables.includes(table)) continue
    await sql.raw(`create table ${table} (${columns}, touched_at timestamptz not null default now())`).execute(trx)
  }
}

/** Deletes what closed connections and dead nodes have left. */
async function sweep(db: Db): Promise<void> {
  for (const table of Object.keys(TRANSIENT_TABLES)) {
    await sql`delete from ${sql.table(table)} where touched_at < now() - interval '1 day'`.execute(db)
  }
}
