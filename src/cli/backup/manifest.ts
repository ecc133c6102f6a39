import { existsSync } from 'node:fs'
import { readdir, readFile, rename, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { BACKUP_MANIFEST, SNAPSHOT_FORMAT } from '../../snapshot/index.ts'
import { SCHEMA_VERSION } from '../../store/index.ts'
import { type FileFacts, sync, unlessMissing } from './files.ts'

export const BACKUP_FORMAT = 1
/** The name of the database's copy in a backup. */
export const COPY_NAMES = { sqlite: 'sessions.db', postgres: 'sessions.dump' } as const

export interface DatabaseFacts {
  kind: keyof typeof COPY_NAMES
  format: number
  /** The Postgres schema that the tables were in. */
  schema?: string
  /** The hosts of the remote workspaces that sessions work in. Their snapshots are there, and not in the backup. */
  workspaceHosts?: string[]
}

/** It is written last, so a backup that has one is complete. Paths are relative to the backup. */
export interface Manifest {
  format: number
  takenAt: string
  database: DatabaseFacts
  /** The highest format of any snapshot store. */
  snapshotFormat: number
  /** They are listed because a store needs its empty ones, which some ways of copying drop. */
  folders: string[]
  files: Record<string, FileFacts>
}

export async function writeManifest(folder: string, manifest: Manifest): Promise<void> {
  const draft = join(folder, `${BACKUP_MANIFEST}.draft`)
  await writeFile(draft, `${JSON.stringify(manifest)}\n`, { mode: 0o600 })
  await sync(draft)
  await rename(draft, join(folder, BACKUP_MANIFEST))
  await sync(folder)
}

/** Rejects unless this Belay can restore the backup. The files are checked as they are copied. */
export async function readManifest(folder: string): Promise<Manifest> {
  const text = await unlessMissing(readFile(join(folder, BACKUP_MANIFEST), 'utf8'))
  if (text === undefined) throw await withoutManifest(folder)
  const manifest = parse(text)
  const { format = 0, database, snapshotFormat = 0 } = manifest ?? {}
  if (format > BACKUP_FORMAT || (database?.format ?? 0) > SCHEMA_VERSION || snapshotFormat > SNAPSHOT_FORMAT)
    throw new BelayError('store-newer', `${folder} is from a newer Belay. Nothing was changed. Upgrade belay-agent.`)
  if (!manifest || !isWellFormed(manifest)) throw incomplete(folder, `its ${BACKUP_MANIFEST} is damaged`)
  return manifest
}

export function incomplete(folder: string, why: string): BelayError {
  const advice = 'Nothing was changed. Use another backup.'
  return new BelayError('backup-incomplete', `${folder} is not a complete backup: ${why}. ${advice}`)
}

/** A wrong path is told apart from a bad backup, so that nobody gives up on a good one. */
async function withoutManifest(folder: string): Promise<BelayError> {
  const wrongPath = (message: string): BelayError => new BelayError('restore-refused', message)
  const stats = await unlessMissing(stat(folder))
  if (!stats) return wrongPath(`There is no folder ${folder}. Check the path.`)
  if (!stats.isDirectory())
    return wrongPath(`${folder} is not a folder. If it is an archive, unpack it, and name the backup's folder.`)
  const inner = (await readdir(folder)).filter((name) => existsSync(join(folder, name, BACKUP_MANIFEST)))
  if (inner.length > 0)
    return wrongPath(`${folder} is not itself a backup. Name one of those in it: ${inner.join(', ')}.`)
  return incomplete(folder, `it has no ${BACKUP_MANIFEST}, so it was cut off, or is no backup`)
}

function parse(text: string): Manifest | undefined {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

function isWellFormed({ format, database, folders, files }: Manifest): boolean {
  const copy = COPY_NAMES[database?.kind]
  if (format !== BACKUP_FORMAT || !Array.isArray(folders) || !files?.[copy]) return false
  const isInSnapshots = (path: string): boolean => /^snapshots(\/|$)/.test(path) && !path.split('/').includes('..')
  return folders.every(isInSnapshots) && Object.keys(files).every((path) => path === copy || isInSnapshots(path))
}
