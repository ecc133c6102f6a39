import { readdirSync } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { attempt, statsAt } from '../paths.ts'

interface Folder {
  path: string
  /** Its change time when it was listed, which no program can set. It is absent if the listing must not be used again. */
  changedAt?: number | undefined
  folders: readonly Folder[]
  repositories: readonly string[]
}

const MAX_WORKTREES = 64
const FOLDERS_PER_TURN = 1_000
/** A change within the same tick of the file system's clock would leave the change time as it is. */
const TICK_MS = 20

/** The worktree that was searched last comes last. */
const known = new Map<string, Folder>()

/**
 * Finds each `.git` and each bare repository under a folder, apart from those in `node_modules`. Only the folders that
 * have changed since the last search are listed again.
 */
export async function findRepositories(path: string): Promise<string[]> {
  const root = known.get(path) ?? { path, folders: [], repositories: [] }
  known.delete(path)
  known.set(path, root)
  for (const oldest of [...known.keys()].slice(0, -MAX_WORKTREES)) known.delete(oldest)

  const found: string[] = []
  const folders = [root]
  let count = 0
  for (const folder of folders) {
    const changedAt = statsAt(folder.path)?.ctimeMs
    if (changedAt === undefined) continue
    if (changedAt !== folder.changedAt) list(folder, changedAt, folder === root)
    for (const inner of folder.folders) folders.push(inner)
    for (const repository of folder.repositories) found.push(repository)
    if (++count % FOLDERS_PER_TURN === 0) await nextTurn()
  }
  return found
}

function list(folder: Folder, changedAt: number, isRoot: boolean): void {
  const { path } = folder
  folder.changedAt = Date.now() - changedAt > TICK_MS ? changedAt : undefined
  const entries = attempt(() => readdirSync(path, { withFileTypes: true })) ?? []
  const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted)
  const isBare = has('HEAD') && has('objects') && has('refs')
  const skipped = ['.git', 'node_modules', ...(isBare && !isRoot ? ['objects'] : [])]
  const earlier = new Map(folder.folders.map((inner) => [inner.path, inner]))
  folder.folders = entries
    .filter((entry) => entry.isDirectory() && !skipped.includes(entry.name))
    .map(({ name }) => earlier.get(`${path}/${name}`) ?? { path: `${path}/${name}`, folders: [], repositories: [] })
  folder.repositories = [...(has('.git') ? [`${path}/.git`] : []), ...(isBare ? [path] : [])]
}
