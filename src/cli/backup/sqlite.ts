import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import Libsql from 'libsql'
import AsyncLibsql from 'libsql/promise'
import { BelayError, messageOf } from '../../messages/index.ts'
import { describeBlocker, writersOf } from '../../process/index.ts'
import { SqliteStore } from '../../store/index.ts'
import { realPathOf } from '../setup/folders.ts'
import { type Database, MAYBE_REMOTE, workspaceHostsIn } from './database.ts'
import type { DatabaseFacts } from './manifest.ts'

const LOCK_WAIT_MS = 10_000
/** SQLite applies a leftover one of these to whatever file it finds beside it. */
const COMPANIONS = ['-wal', '-shm', '-journal']

export class SqliteDatabase implements Database {
  readonly kind = 'sqlite'
  readonly stagedAt: string
  readonly #path: string
  #lock: Libsql.Database | undefined

  constructor(path: string) {
    // SQLite keeps its log beside the file that a link leads to.
    this.#path = realPathOf(resolve(path))
    this.stagedAt = `${this.#path}.restoring`
  }

  async copyTo(file: string): Promise<DatabaseFacts> {
    if (!existsSync(this.#path))
      throw new BelayError(
        'backup-failed',
        `There is no ${this.#path}. Check --data-dir, or give --sqlite or --database-url.`,
      )
    // It reads the file and its log in one transaction, and makes no checkpoint beside a writer.
    const source = new AsyncLibsql(`${pathToFileURL(this.#path)}?mode=rw`, {})
    try {
      await source.exec(`pragma busy_timeout = ${LOCK_WAIT_MS}; select version from belay_schema`)
      await source.exec(`vacuum into '${file.replaceAll("'", "''")}'`)
    } catch (cause) {
      if (!/not a database|malformed/.test(messageOf(cause))) throw cause
      const message = `No backup was made: ${this.#path} is damaged (${messageOf(cause)}). Keep your earlier backups, and restore one.`
      throw new BelayError('backup-failed', message, { cause })
    } finally {
      source.close()
    }
    const copy = new Libsql(`${pathToFileURL(file)}?mode=ro`)
    const [{ version }] = copy.prepare('select version from belay_schema').all() as [{ version: number }]
    const remote = copy.prepare(`select json ${MAYBE_REMOTE}`).all() as { json: string }[]
    copy.close()
    return { kind: this.kind, format: version, ...workspaceHostsIn(remote.map(({ json }) => json)) }
  }

  /** The lock finds users in other containers too. Only /proc finds those of a file that is too damaged to lock. */
  async reserve(): Promise<void> {
    await this.#removeStaged()
    const [writer] = writersOf(new Set([this.#path]), []).values()
    if (writer) throw this.#inUse(describeBlocker(Number(/(\d+)\)$/.exec(writer)?.[1])))
    if (!existsSync(this.#path)) return
    try {
      this.#lock = new Libsql(`${pathToFileURL(this.#path)}?mode=rw`)
      this.#lock.exec('pragma locking_mode = exclusive; begin exclusive')
    } catch (error) {
      if (/locked/.test(messageOf(error))) throw this.#inUse('another program. Stop that one, and try again.')
    }
  }

  async load(): ReturnType<Database['load']> {
    const companions = COMPANIONS.map((suffix) => ({ path: this.#path + suffix }))
    return {
      store: new SqliteStore({ path: this.stagedAt, durability: 'power-loss' }),
      replacements: [{ path: this.#path, staged: this.stagedAt }, ...companions],
    }
  }

  /** SQLite touches neither the file nor its log as it closes, if the file has been moved by then. */
  async close(): Promise<void> {
    this.#lock?.close()
    await this.#removeStaged()
  }

  async #removeStaged(): Promise<void> {
    for (const suffix of ['', ...COMPANIONS]) await rm(this.stagedAt + suffix, { force: true })
  }

  #inUse(who: string): BelayError {
    return new BelayError('data-folder-busy', `${this.#path} is in use by ${who}`)
  }
}
