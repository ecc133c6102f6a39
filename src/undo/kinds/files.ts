import { reversed } from '../../messages/index.ts'
import type { UndoOperations } from '../../snapshot/index.ts'
import { createdRepositories } from './git.ts'
import type { ChangeKind } from './kind.ts'

/** The files in the worktree, and those outside it that were asked for. */
export function fileChanges(operations: () => UndoOperations): ChangeKind {
  return {
    async plan({ steps, onConflict, willApply, mayCreateWorktree, endingRuns }) {
      if (steps.files.length === 0) return {}
      const removedRepositories = createdRepositories(steps.git)
      const request = {
        steps: steps.files,
        onConflict,
        keep: willApply,
        mayCreateWorktree,
        removedRepositories,
        endingRuns,
      }
      const plan = await operations().planFiles(request)
      return { ...plan, digest: [plan.digest] }
    },

    async apply({ changes, worktreeMode }) {
      return changes.length > 0 ? (await operations().applyFiles(changes, worktreeMode)).skipped : []
    },

    async rollBack({ changes }) {
      return changes.length > 0 ? (await operations().applyFiles(changes.map(reversed))).skipped : []
    },

    async cleanUp({ changes }) {
      if (changes.length > 0) await operations().cleanUp(changes)
    },
  }
}
