import type { AbandonReport, GitChange, PathChange } from '../../messages/index.ts'
import { abandonGit, type GitRecorder } from '../git-state/index.ts'
import type { Worktree } from '../scan/worktree.ts'
import { inspectChanges, removeSideFiles } from './apply.ts'
import { SideFiles } from './side-files.ts'

/** Finds where each change of a half-applied undo stands. It removes the side files, and names those that it cannot. */
export function abandonChanges(
  worktree: Worktree,
  recorder: () => GitRecorder,
  changes: readonly PathChange[],
  git: readonly GitChange[],
): AbandonReport {
  worktree.assertPresent()
  const { files } = inspectChanges(worktree, changes)
  const notes: string[] = []
  try {
    removeSideFiles(worktree, changes)
  } catch {
    const left = new SideFiles(worktree, changes).present()
    if (left.length > 0)
      notes.push(`These side files could not be removed, and you can delete them: ${left.join(', ')}.`)
  }
  const repositories = git.map((step) => abandonGit(recorder(), step))
  notes.push(...repositories.flatMap((report) => report.notes))
  return { files: [...files, ...repositories.flatMap((report) => report.files)], ...(notes.length > 0 && { notes }) }
}
