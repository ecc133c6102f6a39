import { execFile } from 'node:child_process'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { BelayError, importPeer } from '../../messages/index.ts'
import { PostgresStore } from '../../store/postgres/index.ts'
import { type Database, MAYBE_REMOTE, workspaceHostsIn } from './database.ts'
import type { DatabaseFacts } from './manifest.ts'

const CONNECT_MS = 10_000
const QUERY_MS = 20_000
/** A dump of any size that fits a machine ends sooner. One from a server that froze would never end. */
const PROGRAM_MS = 6 * 3_600_000

/** It leaves the copying to `pg_dump` and `pg_restore`. */
export class PostgresDatabase implements Database {
  readonly kind = 'postgres'
  readonly stagedAt: string
  readonly #url: string
  readonly #store: PostgresStore

  constructor(url: string, root: string) {
    // It checks the URL now, and connects only when it is used.
    this.#store = new PostgresStore(url)
    this.#url = url
    this.stagedAt = join(root, 'sessions.dump.restoring')
  }

  async copyTo(file: string): Promise<DatabaseFacts> {
    const { schema, hasTables } = await this.#inspect()
    if (!hasTables) throw new BelayError('backup-failed', "The database has none of Belay's tables. Check the URL.")
    const { version } = await this.#ask<{ version: number }>('select version from belay_schema')
    const tables = `"${schema?.replaceAll('"', '""')}".belay_*`
    // The relay holds file contents on their way between nodes, which mean nothing later.
    const transient = ['belay_relay', 'belay_receipts'].map((table) => `--exclude-table-data=*.${table}`)
    const options = ['--format=custom', `--lock-wait-timeout=${QUERY_MS}`, `--table=${tables}`, ...transient]
    await this.#run('pg_dump', [...options, `--file=${file}`])
    const { remote } = await this.#ask<{ remote: string[] | null }>(`select array_agg(json) as remote ${MAYBE_REMOTE}`)
    return { kind: this.kind, format: version, schema, ...workspaceHostsIn(remote ?? []) }
  }

  /** It asks for an empty database, so the one that is being replaced stays as it is. */
  async reserve(facts: DatabaseFacts): Promise<void> {
    const { schema, hasTables } = await this.#inspect()
    if (hasTables) {
      const advice = 'Nothing was changed. Create an empty database, and give its URL.'
      throw new BelayError('restore-refused', `The database has Belay's tables already. ${advice}`)
    }
    if (schema === facts.schema) return
    const advice = 'Nothing was changed. Create that schema, and name it in the URL as search_path.'
    throw new BelayError('restore-refused', `The backup is of the schema ${facts.schema}. ${advice}`)
  }

  async load(): ReturnType<Database['load']> {
    await this.#run('pg_restore', ['--single-transaction', '--no-owner', '--no-privileges', this.stagedAt])
    return { store: this.#store, replacements: [] }
  }

  close(): Promise<void> {
    return rm(this.stagedAt, { force: true })
  }

  #inspect(): Promise<{ schema: string | undefined; hasTables: boolean }> {
    return this.#ask(`select current_schema() as schema, exists (
      select from pg_tables where schemaname = current_schema() and tablename = 'belay_schema') as "hasTables"`)
  }

  /** A store would create the tables, or migrate them. */
  async #ask<Row>(text: string): Promise<Row> {
    const { Client } = (await importPeer('Postgres', 'pg', () => import('pg'))).default
    const client = new Client({
      connectionString: this.#url,
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: QUERY_MS,
    })
    client.on('error', () => {})
    try {
      await client.connect()
      return (await client.query(text)).rows[0]
    } finally {
      void client.end()
    }
  }

  async #run(program: 'pg_dump' | 'pg_restore', args: string[]): Promise<void> {
    // Other users can read a command line, so the password goes in the environment.
    const [, start, user = '', inUser, rest = ''] = /^(\w+:\/\/)(?:([^:@/]*)(?::([^/]*))?@)?(.*)$/.exec(this.#url) ?? []
    const [place, query] = rest.split(/\?(.*)/)
    const given = new URLSearchParams(query)
    const password = given.get('password') ?? (inUser && decodeURIComponent(inUser))
    given.delete('password')
    if (given.get('sslmode') === 'no-verify') given.set('sslmode', 'require')
    const settings = [...given].map((pair) => pair.map(encodeURIComponent).join('=')).join('&')
    const url = `${start}${user && `${user}@`}${place}${settings && `?${settings}`}`
    const env = {
      PGCONNECT_TIMEOUT: String(CONNECT_MS / 1000),
      ...process.env,
      ...(password && { PGPASSWORD: password }),
    }
    try {
      await promisify(execFile)(program, ['--no-password', `--dbname=${url}`, ...args], {
        env,
        timeout: PROGRAM_MS,
        killSignal: 'SIGKILL',
      })
    } catch (error) {
      const { code, stderr } = error as { code?: string; stderr?: string }
      if (code === 'ENOENT') throw new Error(`there is no ${program} on PATH. Install Postgres's client programs`)
      throw new Error(stderr?.trim() || `${program} was killed, or did not end in ${PROGRAM_MS / 3_600_000} hours`)
    }
  }
}
