import { checkOneOf, type FileDiff, type OnConflict, type PathChange } from '../../messages/index.ts'
import { isFolder } from '../git/modes.ts'
import { ancestorsOf, below, byPath, within } from '../paths.ts'
import { apply } from '../restore/apply.ts'
import { diffChanges } from '../restore/diffs.ts'
import { planUndo } from '../restore/plan.ts'
import { baseline, changesSince, type ScanContext } from '../scan/baseline.ts'
import { changeOf, compare } from '../scan/compare.ts'
import type { SnapshotPatch, SnapshotTracker, UndoPlan } from '../tracker.ts'

export interface Context extends ScanContext {
  /** See `Job.touched`. */
  touched: readonly string[]
}

/** The port's operations, as the worker does them. */
export const operations = {
  baseline,
  changesSince,

  track: (context: Context): string => track(context),

  lastTree: (context: Context): string => track(context, context.touched),

  patch(context: Context, hash: string): SnapshotPatch {
    const files = since(context, hash).filter(({ before, after }) => before?.hash ?? after?.hash)
    return { hash, files: files.map(({ path }) => path) }
  },

  restore(context: Context, hash: string): void {
    putBack(context, since(context, hash))
  },

  revert(context: Context, patches: readonly SnapshotPatch[]): void {
    const { path: top } = context.worktree
    const chosen = new Map<string, PathChange | undefined>()
    for (const { hash, files } of patches) {
      const changes = new Map(since(context, hash).map((change) => [change.path, change]))
      for (const file of files) {
        const path = within(top, below(top, file)) ?? file
        context.worktree.assertWritable(path)
        if (chosen.has(path)) continue
        chosen.set(path, changes.get(path))
        for (const folder of ancestorsOf(path)) {
          const change = changes.get(folder)
          if (!chosen.has(folder) && isFolder(change?.before) !== isFolder(change?.after)) chosen.set(folder, change)
        }
      }
    }
    putBack(
      context,
      [...chosen.values()].filter((change) => change !== undefined),
    )
  },

  diff(context: Context, hash: string): string {
    const diffs = diffChanges(context.repository.objects, [since(context, hash)])
    return diffs.map(({ patch }) => patch).join('')
  },

  diffFull({ repository, worktree, owner }: Context, from: string, to: string): FileDiff[] {
    const { changes } = compare(worktree, repository.snapshotOf(owner, from), repository.snapshotOf(owner, to), false)
    return diffChanges(repository.objects, [changes])
  },

  diffChanges: ({ repository }: Context, patches: PathChange[][]): FileDiff[] =>
    diffChanges(repository.objects, patches),

  planUndo(context: Context, patches: Parameters<SnapshotTracker['planUndo']>[0], onConflict?: OnConflict): UndoPlan {
    if (onConflict !== undefined) checkOneOf('onConflict', onConflict, ['skip', 'overwrite'])
    const plan = planUndo(context.worktree, patches, onConflict)
    context.repository.keepBlobs(
      context.owner,
      plan.changes.flatMap(({ before, after }) => [before?.hash, after?.hash]),
    )
    return plan
  },

  apply: ({ worktree }: Context, changes: PathChange[]): { skipped: string[] } => apply(worktree, changes),

  share: ({ repository, owner }: Context, other: string): void => repository.share(owner, other),
}

function track({ scanner, repository, owner }: Context, touched?: readonly string[]): string {
  const snapshot = scanner.snapshot(touched)
  repository.keepSnapshot(owner, snapshot)
  return snapshot.tree
}

function since({ scanner, repository, worktree, owner }: Context, hash: string): PathChange[] {
  return compare(worktree, repository.snapshotOf(owner, hash), scanner.snapshot(), true).changes.sort(byPath)
}

function putBack({ worktree, scanner }: Context, changes: readonly PathChange[]): void {
  apply(
    worktree,
    changes.map(({ path, before, after }) => changeOf(path, after, before)),
  )
  scanner.snapshot(changes.map(({ path }) => path))
}
