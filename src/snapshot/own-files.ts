import { noteOwnData } from '../process/private-paths.ts'
import { realPathOf } from './files.ts'
import { relativeWithin } from './paths.ts'

const ownFiles = new Set<string>()

/**
 * Keeps one of Belay's own files out of every snapshot of this process. A session store may lie inside a worktree, and an
 * undo must never take that back.
 */
export function keepOutOfSnapshots(path: string): void {
  ownFiles.add(realPathOf(path))
  noteOwnData(path)
}

export function ownFilesIn(folder: string): string[] {
  return [...ownFiles].filter((path) => relativeWithin(folder, path) !== undefined)
}
