import type { GitChange } from '../../messages/index.ts'
import { reversed } from '../../messages/index.ts'
import type { Journal } from '../../record/index.ts'
import type { UndoOperations } from '../../snapshot/index.ts'
import type { ChangeKind } from './kind.ts'

/**
 * Git's state. A repository that goes away must do so before its folder can, and any other needs its folder first. So
 * this kind is in the list twice: for the removed repositories before the files, and for the others after them.
 */
export function gitChanges(operations: () => UndoOperations, which: 'removed' | 'others'): ChangeKind {
  const removes = which === 'removed'
  const stepsIn = ({ git = [] }: Journal): GitChange[] => git.filter(({ after }) => (after === undefined) === removes)
  const applySteps = async (steps: GitChange[], reflogMessage: string): Promise<string[]> => {
    const { skipped = [] } = steps.length > 0 ? await operations().applyGit(steps, reflogMessage) : {}
    return [...new Set(skipped.map(({ repository }) => repository))]
  }
  return {
    async plan({ direction, steps, onConflict }) {
      const created = createdRepositories(steps.git)
      const isOwn = ({ path }: { path: string }): boolean => created.includes(path) === removes
      const changes = steps.git.filter(isOwn)
      if (changes.length === 0) return {}
      const plan = await operations().planGit(changes, direction)
      const conflicts = steps.gitConflicts
        .filter(isOwn)
        .filter(({ path }) => plan.steps.some((step) => step.path === path))
      const left = onConflict === 'overwrite' ? [] : conflicts.map(({ path }) => path)
      return {
        gitSteps: plan.steps.filter(({ path }) => !left.includes(path)),
        // While the conflict is undecided, the preview shows what going ahead would do.
        gitItems: plan.items.filter(({ repository }) => onConflict !== 'skip' || !left.includes(repository)),
        conflicts: conflicts.map((conflict) => ({ ...conflict, ...(onConflict && { resolution: onConflict }) })),
        left,
        digest: [JSON.stringify([plan, conflicts])],
      }
    },

    apply: (journal) => applySteps(stepsIn(journal), `belay: ${journal.why}`),
    rollBack: (journal) => applySteps(stepsIn(journal).map(reversed), `belay: roll back a failed ${journal.why}`),
  }
}

/** The repositories that did not exist before `changes`, which are newest first. */
export function createdRepositories(changes: readonly GitChange[]): string[] {
  const oldest = new Map(changes.map((change) => [change.path, change]))
  return [...oldest.values()].flatMap(({ path, before }) => (before ? [] : path))
}
