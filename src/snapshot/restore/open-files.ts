// The conflicts that do not come from a file's content: another process has it open, or it is part of a database.

import type { PathState } from '../scan/path-state.ts'
import { isSameState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import type { FileStep } from '../undo-port.ts'
import { filesOfDatabase, isDatabase, possibleDatabases } from './databases.ts'
import type { PathStep, PlannedTree } from './planned-tree.ts'

/** Gives every file of a database a step wherever one of them has one. A file that a step does not list did not exist. */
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

/** Adds the conflicts of open files and of databases. Returns the paths that not even `overwrite` may change. */
export function checkOpenFiles(
  worktree: Worktree,
  tree: PlannedTree,
  histories: ReadonlyMap<string, PathStep[]>,
  databases: readonly string[],
  writers: ReadonlyMap<string, string>,
): Set<string> {
  const blocked = new Set<string>()
  const writerOf = (path: string): string | undefined => writers.get(worktree.absolute(path))
  for (const planned of writers.size > 0 ? tree.changing() : []) {
    const writer = writerOf(planned.path)
    if (!writer) continue
    planned.conflict = { reason: 'open-file', message: `${planned.path} is open for writing in ${writer}.` }
    // The process would go on with the old file, and what it then writes to a database would be lost.
    if (isDatabase(worktree, planned.path, planned.current)) blocked.add(planned.path)
  }
  for (const database of databases) {
    const files = filesOfDatabase(database).map((path) => tree.at(path))
    const writer = files.map(({ path }) => writerOf(path)).find(Boolean)
    const isStuck = writer !== undefined || !histories.has(database) || files.some(({ current }) => current?.gap)
    const isChanging = files.some(({ current, target }) => !isSameState(current, target))
    if (!isChanging || !(isStuck || files.some(({ conflict }) => conflict))) continue
    for (const planned of files) {
      planned.target = histories.has(planned.path) ? histories.get(planned.path)?.at(-1)?.before : planned.current
      if (!planned.current && !planned.target) continue
      planned.conflict = writer
        ? {
            reason: 'open-file',
            message: `The database ${database} is open for writing in ${writer}. End that process first.`,
          }
        : {
            reason: 'database',
            message: `The database ${database} has been changed since. Its files go back together or not at all.`,
          }
      if (isStuck) blocked.add(planned.path)
    }
  }
  return blocked
}
