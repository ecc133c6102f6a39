import type { Journal } from '../../record/index.ts'
import type { UndoOperations } from '../../snapshot/index.ts'
import type { ChangeKind } from './kind.ts'

/** Keeps all that the other kinds are about to replace. It runs first, so that a copy is saved before any file is replaced. */
export function trashing(operations: () => UndoOperations): ChangeKind {
  const isNeeded = ({ changes, git = [] }: Journal): boolean => changes.length + git.length > 0
  return {
    plan: async () => ({}),

    async apply(journal) {
      // A journal from format 1 has no id. This one sorts before all others.
      const { id = 'undo_0', why = 'undo', changes, git = [] } = journal
      if (isNeeded(journal)) await operations().addToTrash({ id, why, changes, git })
      return []
    },

    async rollBack(journal, left) {
      // The trash may hold the only copy of what a path that was left had before.
      if (journal.id && isNeeded(journal) && left.length === 0) await operations().removeFromTrash(journal.id)
      return []
    },
  }
}
