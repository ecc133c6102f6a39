import { existsSync } from 'node:fs'
import { chmod, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { BelayError, messageOf } from '../../messages/index.ts'
import { isWorthKeeping, type Presence, savedFor } from '../../snapshot/index.ts'
import { isFolder, isWithin, realPathOf } from '../setup/folders.ts'
import type { Database } from './database.ts'
import { enter } from './enter.ts'
import { type FileFacts, forEach, makeFolder, readOrCopy, sync, unlessMissing } from './files.ts'
import { BACKUP_FORMAT, COPY_NAMES, type Manifest, writeManifest } from './manifest.ts'

const CUT_OFF = 'INCOMPLETE'

/** Copies the database and the snapshots into `folder`, which is new or empty, while other processes use them. */
export async function takeBackup(root: string, database: Database, folder: string): Promise<Manifest> {
  if (!isFolder(root)) throw new BelayError('backup-failed', `There is no data folder ${root}. Check --data-dir.`)
  if (isWithin(realPathOf(join(root, 'snapshots')), realPathOf(folder)))
    throw new BelayError('backup-failed', `${folder} is among the snapshots. Name a folder elsewhere.`)
  const presence = enter(root, 'backup')
  try {
    await claimFolder(folder)
    return await fill(root, database, folder, presence).catch(async (error: unknown) => {
      await rm(join(folder, 'snapshots'), { recursive: true, force: true })
      for (const name of [COPY_NAMES[database.kind], CUT_OFF]) await rm(join(folder, name), { force: true })
      throw error
    })
  } catch (cause) {
    if (cause instanceof BelayError) throw cause
    throw new BelayError(
      'backup-failed',
      `No backup was made: ${messageOf(cause)}. Put that right, and run it again.`,
      { cause },
    )
  } finally {
    presence.leave()
  }
}

async function claimFolder(folder: string): Promise<void> {
  if (existsSync(folder) && !isFolder(folder))
    throw new BelayError('backup-failed', `${folder} is not a folder, and was left as it is. Name a new folder.`)
  await makeFolder(folder)
  if ((await readdir(folder)).length > 0)
    throw new BelayError('backup-failed', `${folder} is not empty, and was left as it is. Name a new folder.`)
  await chmod(folder, 0o700)
  const note = 'This backup is still being taken, or was cut off. It cannot be restored.\n'
  await writeFile(join(folder, CUT_OFF), note, { flag: 'wx', mode: 0o600 })
}

async function fill(root: string, database: Database, folder: string, presence: Presence): Promise<Manifest> {
  const takenAt = new Date().toISOString()
  // The database comes first. Content is stored before a session refers to it, so all of it is there by now.
  const name = COPY_NAMES[database.kind]
  await writeFile(join(folder, name), '', { mode: 0o600 })
  const facts = await database.copyTo(join(folder, name))
  await sync(join(folder, name))

  const copy = new SnapshotCopy(folder)
  await copy.add(join(root, 'snapshots'))
  // A gc that began before the backup saves nothing for it. It adds its packs before it deletes, so one more pass finds them.
  await copy.add(join(root, 'snapshots'))
  await copy.add(savedFor(presence.path))
  if (!presence.isListed) throw new Error('it was suspended for too long, or the data folder has gone')
  const { folders, files, snapshotFormat } = await copy.finish()

  const all = { ...files, [name]: (await readOrCopy(join(folder, name))) as FileFacts }
  const manifest = { format: BACKUP_FORMAT, takenAt, database: facts, snapshotFormat, folders, files: all }
  await writeManifest(folder, manifest)
  await rm(join(folder, CUT_OFF))
  await sync(dirname(folder))
  return manifest
}

/** The snapshot stores in a backup. Paths are relative to the backup. */
class SnapshotCopy {
  readonly #backup: string
  readonly #folders = new Set<string>()
  readonly #files = new Map<string, FileFacts>()

  constructor(backup: string) {
    this.#backup = backup
  }

  /** Copies what it lacks of a folder that is laid out like `snapshots`. Files may come and go meanwhile. */
  async add(source: string): Promise<void> {
    const found: string[] = []
    const walk = async (inner: string): Promise<void> => {
      const entries = await unlessMissing(readdir(join(source, inner), { withFileTypes: true }))
      if (entries) this.#folders.add(join('snapshots', inner))
      for (const entry of entries ?? []) {
        const path = join(inner, entry.name)
        if (!isWorthKeeping(path)) continue
        // A whole store may have been moved to another disk, with a link in its place.
        if (entry.isDirectory() || inner === '') await walk(path)
        else if (!this.#files.has(join('snapshots', path))) found.push(path)
      }
    }
    await walk('')
    await forEach(found, async (path) => {
      const facts = await readOrCopy(join(source, path), join(this.#backup, 'snapshots', path))
      if (facts) this.#files.set(join('snapshots', path), facts)
    })
  }

  async finish(): Promise<Pick<Manifest, 'folders' | 'files' | 'snapshotFormat'>> {
    let snapshotFormat = 0
    for (const path of this.#files.keys()) {
      const file = join(this.#backup, path)
      if (/^snapshots\/\w+\/format$/.test(path))
        snapshotFormat = Math.max(snapshotFormat, Number(await readFile(file, 'utf8')) || 0)
      // A pack that was deleted while its index was copied.
      if (path.endsWith('.idx') && !this.#files.has(path.replace(/idx$/, 'pack'))) {
        this.#files.delete(path)
        await rm(file)
      }
    }
    const folders = [...this.#folders]
    for (const path of folders) await makeFolder(join(this.#backup, path))
    await forEach(folders, (path) => sync(join(this.#backup, path)))
    return { folders, files: Object.fromEntries(this.#files), snapshotFormat }
  }
}
