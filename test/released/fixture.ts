// Unpacks the data folder that commit 313a55b wrote, and moves it to a scratch folder.
// No product code runs here, so the database is still in format 1 when a test opens it.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { readdirSync, readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import Database from 'libsql'
import { query } from '../support/postgres.ts'
import { scratchDir } from '../support/scratch.ts'

/** Where make-fixture.mjs made it. */
const ORIGINAL_ROOT = '/tmp/belay-format-1'

/**
 * The sessions that have a worktree of their own. Two more have none: `chat`, which is compacted, and the fork of
 * `history` before `turn-4`. Prompts have the ids `turn-1`, `turn-2` and so on.
 */
export type SessionWithFiles =
  /** Four turns in a git checkout, with metadata and a permission mode. Only the last turn's snapshots are loose. */
  | 'history'
  /** Two turns, undone one after the other. All its snapshots are packed. */
  | 'undone'
  /** The files of `turn-2` are undone, but for notes.txt, which was edited by hand. */
  | 'undone-files'
  /** The conversation of `turn-2` is undone. */
  | 'undone-conversation'
  /** Killed in a shell command of `turn-2`, while `turn-3` waited. */
  | 'crashed-turn'
  /** Killed halfway through the undo of `turn-2`. */
  | 'crashed-undo'

/** What `filesIn` gives. */
export type Files = Record<string, string>

export interface Expected {
  /** By session id, what `readStored` gave with the released code. */
  stored: Record<string, { info: object; waiting: object[]; messages: object[]; events: { id: number }[] }>
  /** By session id, what `readShown` gave with the released code. The two crashed sessions are absent. */
  shown: Record<string, object>
  /** The worktree at the `start`, after each finished turn (by its prompt's id), and once it was `edited` by hand. */
  files: Record<SessionWithFiles, Record<string, Files>>
  forkId: string
}

export interface Fixture {
  /** Holds the snapshots, and for SQLite, sessions.db. */
  dataDir: string
  worktreeOf(id: SessionWithFiles): string
  expected: Expected
}

/** A copy of the SQLite fixture, which is removed when the current test ends. */
export function unpackSqlite(): Fixture {
  const { root, fixture } = unpack('sqlite')
  const db = new Database(join(fixture.dataDir, 'sessions.db'))
  const columns = ['belay_sessions.worktree', 'belay_sessions.json', 'belay_messages.json', 'belay_events.json']
  db.exec('pragma synchronous = off; begin')
  for (const [table, column] of columns.map((name) => name.split('.'))) {
    const rows = db.prepare(`select rowid, ${column} from ${table} where ${column} is not null`).raw().all()
    const update = db.prepare(`update ${table} set ${column} = ? where rowid = ?`)
    for (const [rowid, text] of rows as [number, string][]) update.run(relocated(text, root), rowid)
  }
  db.exec('commit; pragma wal_checkpoint(truncate)')
  db.close()
  return fixture
}

/** A copy of the Postgres fixture. Its tables are loaded at `url`, which must lead to an empty schema. */
export async function unpackPostgres(url: string): Promise<Fixture> {
  const { root, fixture } = unpack('postgres')
  await query(url, relocated(readFileSync(join(root, 'dump.sql'), 'utf8'), root))
  return fixture
}

function unpack(store: 'sqlite' | 'postgres'): { root: string; fixture: Fixture } {
  const root = scratchDir()
  const archive = fileURLToPath(new URL(`format-1-${store}.tar.gz`, import.meta.url))
  // Patches record modes, so the umask must not change them.
  execFileSync('tar', ['-xzpf', archive, '--no-same-owner', '-C', root])

  const dataDir = join(root, 'data')
  const worktreeOf = (id: string, under = root): string => join(under, 'worktrees', id)
  const repositoryOf = (worktree: string): string =>
    join(dataDir, 'snapshots', createHash('sha256').update(worktree).digest('hex').slice(0, 24))
  for (const id of readdirSync(join(root, 'worktrees'))) {
    renameSync(repositoryOf(worktreeOf(id, ORIGINAL_ROOT)), repositoryOf(worktreeOf(id)))
  }
  const expected = JSON.parse(relocated(readFileSync(join(root, 'expected.json'), 'utf8'), root))
  return { root, fixture: { dataDir, worktreeOf, expected } }
}

/** It also ends the crashed processes' leases, which would otherwise depend on this machine's clock. */
function relocated(text: string, root: string): string {
  return text.replaceAll(ORIGINAL_ROOT, () => root).replace(/"expiresAt":\d+/g, '"expiresAt":1')
}
