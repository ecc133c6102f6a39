import { lstat, mkdir, rename, rm, utimes, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { BelayError, messageOf } from '../../messages/index.ts'
import { UNFINISHED_RESTORE } from '../../snapshot/index.ts'
import { realPathOf } from '../setup/folders.ts'
import type { Database, Replacement } from './database.ts'
import { enter } from './enter.ts'
import { forEach, makeFolder, readOrCopy, sync, unlessMissing } from './files.ts'
import { COPY_NAMES, incomplete, type Manifest, readManifest } from './manifest.ts'
import { type Settled, settleSessions } from './settle.ts'

export interface Restored extends Settled {
  takenAt: string
  workspaceHosts: string[] | undefined
  /** The folders that hold what was replaced. */
  setAside: string[]
}

/** Replaces the sessions and snapshots by a backup's. All of it is copied and checked before anything is replaced. */
export async function restoreBackup(root: string, database: Database, folder: string): Promise<Restored> {
  const manifest = await readManifest(folder)
  if (manifest.database.kind !== database.kind) {
    const advice = database.kind === 'sqlite' ? 'Postgres. Give' : 'SQLite. Leave out'
    throw new BelayError('restore-refused', `${folder} is a backup of ${advice} --database-url or BELAY_DATABASE_URL.`)
  }
  const presence = enter(root, 'restore')
  // A link may keep the snapshots on another disk, and a rename cannot cross disks.
  const path = realPathOf(join(root, 'snapshots'))
  const snapshots = { path, staged: `${path}.restoring` }
  try {
    await database.reserve(manifest.database)
    await rm(snapshots.staged, { recursive: true, force: true })
    await stage(folder, manifest, snapshots.staged, database.stagedAt)
    const wasCutOff = await unlessMissing(lstat(join(root, UNFINISHED_RESTORE)))
    const { store, replacements } = await database.load()
    // Sessions in Postgres are in place from here on, though they are not yet fit for use.
    await writeFile(join(root, UNFINISHED_RESTORE), '', { mode: 0o600 })
    await sync(root)
    const unmark = (): Promise<void> => rm(join(root, UNFINISHED_RESTORE))
    const onUnchanged = wasCutOff || database.kind === 'postgres' ? async () => {} : unmark
    const settled = await settleSessions(store)
      .finally(() => store.close())
      .catch((error: unknown) => onUnchanged().then(() => Promise.reject(error)))
    const setAside = await replace([...replacements, snapshots], onUnchanged)
    await unmark()
    return { ...settled, takenAt: manifest.takenAt, workspaceHosts: manifest.database.workspaceHosts, setAside }
  } catch (cause) {
    if (cause instanceof BelayError) throw cause
    throw new BelayError(
      'restore-failed',
      `The restore failed: ${messageOf(cause)}. Put that right, and run it again.`,
      { cause },
    )
  } finally {
    await database.close()
    await rm(snapshots.staged, { recursive: true, force: true })
    presence.leave()
  }
}

async function stage(folder: string, manifest: Manifest, snapshots: string, database: string): Promise<void> {
  const placeOf = (path: string): string =>
    path === COPY_NAMES[manifest.database.kind] ? database : join(snapshots, path.slice('snapshots'.length))
  const folders = ['snapshots', ...manifest.folders].map(placeOf)
  for (const path of folders) await makeFolder(path)
  await forEach(Object.entries(manifest.files), async ([path, { sha256, modifiedAt }]) => {
    const copied = await readOrCopy(join(folder, path), placeOf(path))
    if (copied?.sha256 !== sha256) throw incomplete(folder, `${path} is ${copied ? 'damaged' : 'missing'}`)
    await utimes(placeOf(path), modifiedAt / 1000, modifiedAt / 1000)
  })
  await forEach(folders, sync)
}

/** Moves what is there into a new folder beside it, and then the staged copies in. If a move fails, all go back. */
async function replace(replacements: readonly Replacement[], onUnchanged: () => Promise<void>): Promise<string[]> {
  const name = `replaced-${new Date().toISOString().replace(/[-:]/g, '')}`
  const asides = new Set<string>()
  const moved: [from: string, to: string][] = []
  const move = (from: string, to: string): Promise<unknown> => rename(from, to).then(() => moved.unshift([from, to]))
  try {
    for (const { path } of replacements) {
      if (!(await unlessMissing(lstat(path)))) continue
      const aside = join(dirname(path), name)
      if (!asides.has(aside)) await mkdir(aside, { mode: 0o700 })
      asides.add(aside)
      await move(path, join(aside, basename(path)))
    }
    for (const { path, staged } of replacements) if (staged) await move(staged, path)
  } catch (error) {
    for (const [from, to] of moved) await rename(to, from)
    await onUnchanged()
    throw error
  }
  await forEach([...asides, ...replacements.map(({ path }) => dirname(path))], sync)
  return [...asides]
}
