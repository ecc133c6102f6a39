// Brings items back from the trash. It goes through the journal, so what they replace goes to the trash in turn.

import { isAbsolute } from 'node:path'
import type { PathChange, RestoreItem, RestoreResult } from '../messages/index.ts'
import { BelayError, changesFile, databaseOf, NO_CHANGES, newId } from '../messages/index.ts'
import type { Journal, Lease } from '../record/index.ts'
import type { SnapshotTracker, TrashEntry } from '../snapshot/index.ts'
import { carryOutJournal } from './journal.ts'
import { kindsOf } from './kinds/index.ts'
import type { KindPlan, PlanRequest } from './kinds/kind.ts'
import { undoOperationsOf } from './operations.ts'
import { checkPaths } from './plan/paths.ts'
import { planKinds } from './plan/plan.ts'

/** Where an item goes, and the changes whose taking back puts it there. */
interface Target {
  path: string
  changes: PathChange[]
}

export async function restoreFromTrash(
  lease: Lease,
  tracker: SnapshotTracker,
  items: readonly RestoreItem[],
): Promise<RestoreResult[]> {
  if (!Array.isArray(items) || items.length === 0)
    throw new BelayError('invalid-input', 'Name what to restore, as in [{ id: item.id }].')
  const operations = undoOperationsOf(tracker)
  const entries = await operations.readTrash(items.map((item) => String(item?.id)))
  const targets = entries.map((entry, at) => targetOf(entry, items[at]?.to, tracker.worktree))
  if (new Set(targets.map(({ path }) => path)).size < targets.length)
    throw new BelayError('invalid-path', 'Two of the items would go to the same path. Nothing was changed.')

  // Each file of a database brings the others along.
  const changes = [...new Map(targets.flatMap(({ changes }) => changes).map((one) => [one.path, one])).values()]
  const git = entries.flatMap(({ git }) => git ?? [])
  const request = {
    direction: 'redo',
    steps: { files: changes.length > 0 ? [{ changes }] : [], git, gitConflicts: [], repositories: [] },
    onConflict: 'overwrite',
    willApply: true,
    mayCreateWorktree: false,
    endingRuns: [],
  } satisfies PlanRequest
  const planned = await planKinds(
    kindsOf(() => operations),
    request,
  )
  assertNothingInTheWay(planned, targets)

  const journal: Journal = {
    id: newId('undo'),
    why: 'restore',
    changes: planned.changes,
    git: planned.gitSteps,
    overwritten: [],
    summary: NO_CHANGES,
  }
  await lease.flush((record) => ({ record: { ...record, journal } }))
  await carryOutJournal(lease, { operations: () => operations, isRecovery: false })
  const replaced = new Set(
    [...planned.changes.filter(changesFile), ...planned.gitSteps].flatMap(({ path, before }) => (before ? path : [])),
  )
  return targets.map(({ path, changes }) => ({
    path,
    replaced: replaced.has(path) || changes.some((change) => replaced.has(change.path)),
    git: planned.gitItems.filter(({ repository }) => repository === path),
  }))
}

function targetOf({ file, git, together }: TrashEntry, to: string | undefined, worktree: string): Target {
  const own = (file ?? git)?.path ?? ''
  const [path = own] = to === undefined ? [] : checkPaths('to', [to], worktree)
  if (path !== own && (git || isAbsolute(path) || path === '.')) {
    const why = git ? "Git's state can go back only to its own repository." : `${to} is not a file in the worktree.`
    throw new BelayError('invalid-path', `${why} Nothing was changed.`)
  }
  // Taking back "the item was deleted" puts it there, whatever is there now.
  const changes = together.map((one) => ({
    path: together.length === 1 ? path : databaseOf(path) + one.path.slice(databaseOf(own).length),
    before: one.before,
    ...(one.private && { private: true as const }),
  }))
  return { path, changes }
}

function assertNothingInTheWay({ conflicts, changes }: Required<KindPlan>, targets: readonly Target[]): void {
  const blocked = conflicts.find(({ resolution, reason }) => resolution === 'skip' || reason === 'open-file')
  const folders = new Set(changes.flatMap(({ path, before }) => (before && !before.hash ? path : [])))
  const folder = targets.find(({ path }) => folders.has(path))
  if (!blocked && !folder) return
  const why = blocked?.message ?? `${folder?.path} is a folder.`
  throw new BelayError('invalid-path', `${why} Nothing was changed. Restore it to another path.`)
}
