import { mkdirSync, statSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { sql } from 'kysely'
import { BelayError } from '../../messages/index.ts'
import { storeCorrupt } from '../errors.ts'
import type { Executor } from '../sql/queries.ts'
import { ALL_STEPS, type Db, migrate, stepsOf } from '../sql/schema.ts'
import type { SqlDatabase } from '../sql/store.ts'
import { ChangeLog } from './changes.ts'
import { CHECKPOINT_PRAGMAS, Checkpoints } from './checkpoints.ts'
import { connect, explain, hasCode } from './driver.ts'
import { GroupCommit } from './group-commit.ts'

const SMALLEST_PAGE = 512

/** Each write puts about five pages into the log, however little it holds, so a new file gets pages of half the usual size. */
const PRAGMAS = ['page_size = 2048', 'journal_mode = wal', 'foreign_keys = on', ...CHECKPOINT_PRAGMAS]

export async function openSqlite(
  path: string,
  { syncEachWrite, lockWaitMs }: { syncEachWrite: boolean; lockWaitMs?: number },
): Promise<SqlDatabase<Executor>> {
  const db = connect(path, 'rw', lockWaitMs)
  const settings = syncEachWrite ? ['synchronous = full', 'fullfsync = on'] : ['synchronous = normal']
  try {
    createFile(path)
    await checkReadOnly(path)
    const steps = await inspect(db, path)
    for (const pragma of [...PRAGMAS, ...settings]) {
      await sql.raw(`pragma ${pragma}`).execute(db)
    }
    // Inspected again under the lock, as another process may have been quicker.
    if (steps < ALL_STEPS) await db.transaction().execute(async (trx) => migrate(trx, await inspect(trx, path)))
    // A file that has just been switched to a log gets that log at its next read.
    await inspect(db, path)
    db.raw.watchFiles()
  } catch (error) {
    await db.destroy()
    throw explain(error, path)
  }
  const changes = new ChangeLog(db)
  const commits = new GroupCommit(db.raw)
  const checkpoints = new Checkpoints(path, db.raw, settings)
  return {
    db,
    reader: { executeQuery: (query) => db.raw.hold((connection) => connection.executeQuery(query)) },
    async write(work, hints) {
      const value = await commits.write(work, hints)
      checkpoints.noteWrite()
      return value
    },
    rowLocks: false,
    now: () => Date.now(),
    announce: (trx, sessionId) => changes.announce(trx, sessionId),
    listen: (watched) => changes.listen(watched),
    async close() {
      await checkpoints.close()
      await db.destroy()
    },
  }
}

/** Creates the file for its owner only; SQLite would make it readable by all. SQLite's other files copy its mode. */
function createFile(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  try {
    // Never opens a file that exists: closing it would drop the locks that this process holds on it.
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 })
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error
  }
}

/**
 * Checks the file through a read-only connection. A writable one would checkpoint a leftover log into a file that may
 * not be Belay's.
 */
async function checkReadOnly(path: string): Promise<void> {
  const stats = statSync(path)
  if (!stats.isFile()) throw new Error('it is not a file')
  // SQLite takes a file of one byte for an empty database.
  if (stats.size > 0 && stats.size < SMALLEST_PAGE) throw storeCorrupt(path, 'it is too short')
  const db = connect(path, 'ro')
  try {
    await inspect(db, path)
  } catch (error) {
    // A process died as it created the database, and only a writer can clear that up.
    if (!hasCode((error as Error).cause, 'SQLITE_READONLY')) throw error
  } finally {
    await db.destroy()
  }
}

async function inspect(db: Db, path: string): Promise<number> {
  const { rows } = await sql<{ name: string }>`select name from belay.sqlite_master`.execute(db)
  const tables = rows.map(({ name }) => name)
  const steps = await stepsOf(db, tables, path)
  if (steps > 0 || tables.length === 0) return steps
  const message = `${path} is another program's database, and was left as it is. Give Belay a file of its own.`
  throw new BelayError('store-foreign', message)
}
