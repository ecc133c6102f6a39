import type { Changes } from '../../messages/index.ts'
import { CRASH_CONFLICT, checkOneOf, type FileDiff, type OnConflict, type PathChange } from '../../messages/index.ts'
import { isFolder } from '../git/modes.ts'
import { ancestorsOf, byPath, joinUnresolved, relativeWithin } from '../paths.ts'
import type { RecordContext } from '../recording/context.ts'
import { applyAtOnce } from '../restore/apply.ts'
import { diffChanges } from '../restore/diffs.ts'
import { planFiles } from '../restore/plan.ts'
import type { StoredBaseline } from '../scan/baseline.ts'
import { baseline, changesSince } from '../scan/baseline.ts'
import { changeOf, compare } from '../scan/compare.ts'
import type { SnapshotPatch, SnapshotTracker, UndoPlan } from '../tracker.ts'
import { MAX_TOUCHED } from './protocol.ts'

export interface OperationContext extends RecordContext {
  /** The data folder. */
  root: string
  /** See `Job.touched`. It is absent if any path may have changed. */
  touched: readonly string[] | undefined
}

/** The port's operations, as the worker does them. */
export const operations = {
  baseline,

  changesSince(context: OperationContext, baselines: StoredBaseline[]): Changes {
    const { changes, uncovered } = changesSince(context, baselines)
    return { changes, uncovered }
  },

  track: (context: OperationContext): string => track(context),

  lastTree: (context: OperationContext): string =>
    track(context, (context.touched?.length ?? 0) > MAX_TOUCHED ? undefined : context.touched),

  patch(context: OperationContext, hash: string): SnapshotPatch {
    const files = changesSinceTree(context, hash).filter(({ before, after }) => before?.hash ?? after?.hash)
    return { hash, files: files.map(({ path }) => path) }
  },

  restore(context: OperationContext, hash: string): void {
    applyReversed(context, changesSinceTree(context, hash))
  },

  revert(context: OperationContext, patches: readonly SnapshotPatch[]): void {
    const { path: top } = context.worktree
    const chosen = new Map<string, PathChange | undefined>()
    for (const { hash, files } of patches) {
      const changes = new Map(changesSinceTree(context, hash).map((change) => [change.path, change]))
      for (const file of files) {
        const path = relativeWithin(top, joinUnresolved(top, file)) ?? file
        context.worktree.assertWritable(path)
        if (chosen.has(path)) continue
        chosen.set(path, changes.get(path))
        for (const folder of ancestorsOf(path)) {
          const change = changes.get(folder)
          if (!chosen.has(folder) && isFolder(change?.before) !== isFolder(change?.after)) chosen.set(folder, change)
        }
      }
    }
    applyReversed(
      context,
      [...chosen.values()].filter((change) => change !== undefined),
    )
  },

  diff(context: OperationContext, hash: string): string {
    const diffs = diffChanges(context.repository.objects, [changesSinceTree(context, hash)])
    return diffs.map(({ patch }) => patch).join('')
  },

  diffFull({ repository, worktree, owner }: OperationContext, from: string, to: string): FileDiff[] {
    const { changes } = compare(worktree, repository.snapshotOf(owner, from), repository.snapshotOf(owner, to), {
      toIsCurrent: false,
    })
    return diffChanges(repository.objects, [changes])
  },

  diffChanges: ({ repository }: OperationContext, patches: PathChange[][]): FileDiff[] =>
    diffChanges(repository.objects, patches),

  planUndo(
    context: OperationContext,
    patches: Parameters<SnapshotTracker['planUndo']>[0],
    onConflict?: OnConflict,
  ): UndoPlan {
    if (onConflict !== undefined) checkOneOf('onConflict', onConflict, ['skip', 'overwrite'])
    const steps = patches.map(({ changes, uncertain }) => ({ changes, ...(uncertain && { conflict: CRASH_CONFLICT }) }))
    const { changes, restored, merged, conflicts } = planFiles(context.worktree, { steps, onConflict }, false)
    context.repository.keepBlobs(
      context.owner,
      changes.flatMap(({ before, after }) => [before?.hash, after?.hash]),
    )
    return { changes, restored, merged, conflicts: conflicts.map(({ path }) => path) }
  },

  apply: ({ worktree }: OperationContext, changes: PathChange[]): { skipped: string[] } =>
    applyAtOnce(worktree, changes),

  share: ({ repository, owner }: OperationContext, other: string): void => repository.share(owner, other),
}

function track({ scanner, repository, owner }: OperationContext, touched?: readonly string[]): string {
  const snapshot = scanner.snapshot(touched)
  repository.keepSnapshot(owner, snapshot)
  return snapshot.tree
}

function changesSinceTree({ scanner, repository, worktree, owner }: OperationContext, hash: string): PathChange[] {
  return compare(worktree, repository.snapshotOf(owner, hash), scanner.snapshot(), { toIsCurrent: true }).changes.sort(
    byPath,
  )
}

function applyReversed({ worktree, scanner }: OperationContext, changes: readonly PathChange[]): void {
  applyAtOnce(
    worktree,
    changes.map(({ path, before, after }) => changeOf(path, after, before)),
  )
  scanner.snapshot(changes.map(({ path }) => path))
}
