// The conflicts that do not come from a file's content: another process has it open, or it is part of a database.

import { isSameState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import { filesOfDatabase, isDatabase } from './databases.ts'
import type { PathStep, PlannedTree } from './planned-tree.ts'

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
    // A later change to a file that the agent left alone merges cleanly, but the files would then not fit together.
    const hasMovedOn = files.some(({ conflict, merged }) => conflict || merged)
    if (!isChanging || !(isStuck || hasMovedOn)) continue
    for (const planned of files) {
      planned.merged = false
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
