import { join, resolve } from 'node:path'
import { dataDirOf } from '../../session/index.ts'
import type { Database } from '../backup/database.ts'
import { restoreBackup } from '../backup/restore.ts'
import { takeBackup } from '../backup/take.ts'
import { EXIT, UsageError } from '../exit.ts'
import { size } from '../render/disk.ts'
import { fileName } from '../render/words.ts'
import type { SessionFlags } from '../setup/flags.ts'

interface BackupFlags extends SessionFlags {
  sqlite?: string
}

/** `belay backup`: copies the sessions and the snapshots of every folder, while they are in use. */
export async function backup(folder: string, flags: BackupFlags): Promise<number> {
  const { files, database } = await takeBackup(dataDirOf(flags.dataDir), await databaseOf(flags), pathOf(folder))
  const bytes = Object.values(files).reduce((sum, file) => sum + file.bytes, 0)
  console.log(`Backed up ${size(bytes)} to ${pathOf(folder)}.`)
  warnOfWorkspaces(
    database.workspaceHosts,
    'are not in the backup. To keep their undo safe, copy the data folder there too',
  )
  return EXIT.done
}

/** `belay restore`: replaces them by a backup's. */
export async function restore(folder: string, flags: BackupFlags): Promise<number> {
  const restored = await restoreBackup(dataDirOf(flags.dataDir), await databaseOf(flags), pathOf(folder))
  const { sessions, takenAt, running, undoing, compensating, waiting, setAside } = restored
  console.log(
    `Restored ${sessions} ${sessions === 1 ? 'session' : 'sessions'}, as of ${takenAt}. No worktree was changed.`,
  )
  for (const id of running) console.log(`${id} was running then. What it changed from then on cannot be undone.`)
  for (const id of waiting)
    console.log(`${id} was waiting for an answer. Its turn is cancelled, as its calls may have been run since.`)
  for (const id of undoing)
    console.log(`${id} was in the middle of an undo or a redo, which is dropped. Check its files.`)
  for (const id of compensating)
    console.log(
      `${id} was running the compensations of an undo or a redo. It takes no prompt until you retry or skip them.`,
    )
  for (const path of setAside) console.log(`What was replaced is in ${path}.`)
  warnOfWorkspaces(restored.workspaceHosts, 'were not in the backup, and are as they were')
  return EXIT.done
}

function warnOfWorkspaces(hosts: string[] | undefined, fate: string): void {
  if (hosts)
    console.log(
      `Some sessions work on ${fileName(hosts.join(', '))}. Their snapshots and trash are there, and ${fate}.`,
    )
}

function pathOf(folder: string): string {
  if (folder === '') throw new UsageError("Name the backup's folder.")
  return resolve(folder)
}

async function databaseOf({ dataDir, databaseUrl, sqlite }: BackupFlags): Promise<Database> {
  const url = databaseUrl?.trim()
  if (url && sqlite) throw new UsageError('Give --sqlite or a database URL, not both.')
  if (url) return new (await import('../backup/postgres.ts')).PostgresDatabase(url, dataDirOf(dataDir))
  const { SqliteDatabase } = await import('../backup/sqlite.ts')
  return new SqliteDatabase(resolve(sqlite || join(dataDirOf(dataDir), 'sessions.db')))
}
