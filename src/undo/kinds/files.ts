import type { Journal } from '../../record/index.ts'
import type { SnapshotTracker } from '../../snapshot/index.ts'
import type { ChangeKind } from './kind.ts'

export type FilesStep = Pick<Journal, 'changes' | 'overwritten'>

/** The files in the worktree. `tracker` is called only if there are files to change. */
export function fileChanges(tracker: () => SnapshotTracker): ChangeKind<FilesStep> {
  return {
    async plan({ patches, record: { reverts = [] }, onConflict }) {
      const oldestFirst = [...patches, ...reverts.map((changes) => ({ changes }))]
      const newestFirst = oldestFirst.filter(({ changes }) => changes.length > 0).reverse()
      if (newestFirst.length === 0) return { step: { changes: [], overwritten: [] }, report: {} }
      const { changes, restored, merged, conflicts } = await tracker().planUndo(newestFirst, onConflict)
      const removed = new Set(changes.flatMap(({ path, after }) => (after ? [] : path)))
      return {
        step: { changes, overwritten: onConflict === 'overwrite' ? conflicts : [] },
        report: { restored, deleted: restored.filter((path) => removed.has(path)), merged, conflicts },
      }
    },

    apply: async ({ changes }) => (changes.length > 0 ? tracker().apply(changes) : { skipped: [] }),

    async rollBack({ changes }) {
      await tracker().apply(changes.map(({ path, before, after }) => ({ path, before: after, after: before })))
    },
  }
}
