import { readdirSync } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { attempt, statsAt } from '../paths.ts'

interface Listing {
  /** The folder's change time, which no program can set. It is absent if the listing must not be used again. */
  changedAt: number | undefined
  folders: string[]
  repositories: string[]
}

const MAX_WORKTREES = 64
const FOLDERS_PER_TURN = 1_000
/** A change within the same tick of the file system's clock would leave the change time as it is. */
const TICK_MS = 20

/** By worktree, and then by folder. The worktree that was searched last comes last. */
const known = new Map<string, Map<string, Listing>>()

/**
 * Finds each `.git` and each bare repository under a folder, apart from those in `node_modules`. Only the folders that
 * have changed since the last search are listed again.
 */
export async function findRepositories(root: string): Promise<string[]> {
  const before = known.get(root)
  const now = new Map<string, Listing>()
  const found: string[] = []
  const folders = [root]
  for (const folder of folders) {
    const changedAt = statsAt(folder)?.ctimeMs
    if (changedAt === undefined) continue
    const earlier = before?.get(folder)
    const listing = earlier?.changedAt === changedAt ? earlier : list(folder, changedAt, folder === root)
    now.set(folder, listing)
    for (const inner of listing.folders) folders.push(inner)
    for (const repository of listing.repositories) found.push(repository)
    if (now.size % FOLDERS_PER_TURN === 0) await nextTurn()
  }
  known.delete(root)
  known.set(root, now)
  for (const oldest of [...known.keys()].slice(0, -MAX_WORKTREES)) known.delete(oldest)
  return found
}

function list(folder: string, changedAt: number, isRoot: boolean): Listing {
  const isSettled = Date.now() - changedAt > TICK_MS
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []
  const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted)
  const isBare = has('HEAD') && has('objects') && has('refs')
  const skipped = ['.git', 'node_modules', ...(isBare && !isRoot ? ['objects'] : [])]
  return {
    changedAt: isSettled ? changedAt : undefined,
    folders: entries.flatMap((entry) =>
      entry.isDirectory() && !skipped.includes(entry.name) ? `${folder}/${entry.name}` : [],
    ),
    repositories: [...(has('.git') ? [`${folder}/.git`] : []), ...(isBare ? [folder] : [])],
  }
}
