// A SQLite database and its `-wal`, `-journal` and `-shm` go back together, since a mix of their versions is corrupt.

import { closeSync, constants, existsSync, openSync } from 'node:fs'
import type { Changes } from '../../messages/index.ts'
import { DATABASE_SUFFIXES, databaseOf } from '../../messages/index.ts'
import { FILE, typeOf } from '../git/modes.ts'
import { bytesAt } from '../git/pack-reader.ts'
import { byPath } from '../paths.ts'
import type { ScanContext } from '../scan/baseline.ts'
import { changeOf } from '../scan/compare.ts'
import type { PathState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import type { FileStep } from '../undo-port.ts'
import type { PathStep } from './planned-tree.ts'

const HEADER = 'SQLite format 3\0'

export function filesOfDatabase(database: string): string[] {
  return [database, ...DATABASE_SUFFIXES.map((suffix) => database + suffix)]
}

/** Whether `state` is that of a database. If its content is not stored, the file at `path` is looked at. */
export function isDatabase(worktree: Worktree, path: string, state: PathState): boolean {
  if (state?.hash) return worktree.objects.read('blob', state.hash).toString('latin1', 0, HEADER.length) === HEADER
  // A large file that cannot be read may be one too, and the safe answer is that it is.
  return (
    state?.gap !== undefined && typeOf(state.mode) === FILE && (startOf(worktree.absolute(path)) ?? HEADER) === HEADER
  )
}

function startOf(absolute: string): string | undefined {
  let file: number | undefined
  try {
    file = openSync(absolute, constants.O_RDONLY | constants.O_NONBLOCK)
    return bytesAt(file, 0, HEADER.length).toString('latin1')
  } catch {
    return undefined
  } finally {
    if (file !== undefined) closeSync(file)
  }
}

/** The paths that may be a database with a side file, going by the names in `paths` and on the disk. */
function possibleDatabases(worktree: Worktree, paths: Iterable<string>): Set<string> {
  const hasSideFile = (path: string): boolean =>
    DATABASE_SUFFIXES.some((suffix) => existsSync(worktree.absolute(path + suffix)))
  return new Set([...paths].flatMap((path) => (databaseOf(path) !== path || hasSideFile(path) ? databaseOf(path) : [])))
}

/**
 * Makes each database that changed whole. Its unchanged files are added, so that an undo can tell if one of them changes
 * later. If any of its files is not stored, the others are uncovered too.
 */
export function withWholeDatabases(
  { worktree, repository, owner }: ScanContext,
  found: Changes,
): Changes & { databases?: string[] } {
  const byName = new Map(found.changes.map((change) => [change.path, change]))
  const uncovered = [...found.uncovered]
  const missed = new Set(uncovered.map(({ path }) => path))
  const databases: string[] = []
  for (const database of possibleDatabases(worktree, [...byName.keys()])) {
    const known = byName.get(database)
    if (!isDatabase(worktree, database, known ? (known.after ?? known.before) : worktree.stateAt(database))) continue
    const files = filesOfDatabase(database)
    const unchanged = files.flatMap((path) => (byName.has(path) ? [] : [{ path, state: worktree.stateAt(path) }]))
    if (unchanged.some(({ path, state }) => state?.gap || missed.has(path))) {
      for (const path of files.filter((path) => byName.delete(path))) {
        const message = `${path} belongs to the database ${database}, which cannot be stored whole, so changes to it cannot be undone.`
        uncovered.push({ path, reason: 'too-large', message })
      }
      continue
    }
    databases.push(database)
    for (const { path, state } of unchanged)
      if (state) byName.set(path, { ...changeOf(path, state, state), private: true })
    repository.keepBlobs(
      owner,
      unchanged.map(({ state }) => state?.hash),
    )
  }
  return { changes: [...byName.values()].sort(byPath), uncovered, ...(databases.length > 0 && { databases }) }
}

/**
 * Adds to `histories` a step for every file of a database, wherever one of them has one, and returns the databases. A
 * file that a step does not list did not exist then.
 */
export function addDatabaseFiles(
  worktree: Worktree,
  steps: readonly FileStep[],
  histories: Map<string, PathStep[]>,
): string[] {
  const statesOf = (path: string): PathState[] =>
    histories.get(path)?.flatMap(({ before, after }) => [before, after]) ?? [worktree.stateAt(path)]
  const databases = [...possibleDatabases(worktree, histories.keys())].filter((path) =>
    statesOf(path).some((state) => isDatabase(worktree, path, state)),
  )
  for (const database of databases) {
    const files = filesOfDatabase(database)
    const touching = steps.filter(({ changes }) => changes.some(({ path }) => files.includes(path)))
    // Format 1 did not record a database whose side file alone had changed. Its state then is unknown, and is left.
    for (const path of histories.has(database) ? files : files.slice(1)) {
      const stepIn = ({ changes, conflict }: FileStep): PathStep => ({
        path,
        ...changes.find((change) => change.path === path),
        conflict,
      })
      histories.set(path, touching.map(stepIn))
    }
  }
  return databases
}
