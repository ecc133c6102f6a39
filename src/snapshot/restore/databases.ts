// A SQLite database and its `-wal`, `-journal` and `-shm` are one thing. Any of them with another's older version is corrupt.

import { existsSync } from 'node:fs'
import type { Entry, PathChange } from '../../messages/index.ts'
import { DATABASE_SUFFIXES, databaseOf } from '../../messages/index.ts'
import type { ObjectStore } from '../git/objects.ts'
import { byPath } from '../paths.ts'
import type { ScanContext } from '../scan/baseline.ts'
import { changeOf } from '../scan/compare.ts'
import type { Worktree } from '../scan/worktree.ts'

const HEADER = 'SQLite format 3\0'

export function filesOfDatabase(database: string): string[] {
  return [database, ...DATABASE_SUFFIXES.map((suffix) => database + suffix)]
}

export function isDatabase(objects: ObjectStore, entry: Entry | undefined): boolean {
  return entry?.hash !== undefined && objects.read('blob', entry.hash).toString('latin1', 0, HEADER.length) === HEADER
}

/** The paths that may be a database with a side file, going by the names in `paths` and on the disk. */
export function possibleDatabases(worktree: Worktree, paths: Iterable<string>): Set<string> {
  const hasSideFile = (path: string): boolean =>
    DATABASE_SUFFIXES.some((suffix) => existsSync(worktree.absolute(path + suffix)))
  return new Set([...paths].flatMap((path) => (databaseOf(path) !== path || hasSideFile(path) ? databaseOf(path) : [])))
}

/** Adds the unchanged files of each database that changed, so that an undo can tell if one of them changes later. */
export function withWholeDatabases({ worktree, repository, owner }: ScanContext, changes: PathChange[]): PathChange[] {
  const byName = new Map(changes.map((change) => [change.path, change]))
  const added: PathChange[] = []
  for (const database of possibleDatabases(worktree, byName.keys())) {
    const known = byName.get(database)
    if (!isDatabase(worktree.objects, known ? (known.after ?? known.before) : worktree.stateAt(database))) continue
    for (const path of filesOfDatabase(database)) {
      const state = byName.has(path) ? undefined : worktree.stateAt(path)
      if (state?.hash) added.push({ ...changeOf(path, state, state), private: true })
    }
  }
  repository.keepBlobs(
    owner,
    added.map(({ after }) => after?.hash),
  )
  return added.length > 0 ? [...changes, ...added].sort(byPath) : changes
}
