// Brings an item back from the trash. It goes through the journal, so what it replaces goes to the trash in turn.

import { isAbsolute } from 'node:path'
import type { RestoreResult } from '../messages/index.ts'
import { BelayError, changesFile, databaseOf, NO_CHANGES, newId } from '../messages/index.ts'
import type { Journal, Lease } from '../record/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { carryOutJournal } from './journal.ts'
import { kindsOf } from './kinds/index.ts'
import type { PlanRequest } from './kinds/kind.ts'
import { undoOperationsOf } from './operations.ts'
import { checkPaths } from './plan/paths.ts'
import { planKinds } from './plan/plan.ts'

export async function restoreFromTrash(
  lease: Lease,
  tracker: SnapshotTracker,
  id: string,
  to: string | undefined,
): Promise<RestoreResult> {
  const operations = undoOperationsOf(tracker)
  const { file, git, together } = await operations.readTrash(String(id))
  const own = (file ?? git)?.path ?? ''
  const [path = own] = to === undefined ? [] : checkPaths('to', [to], tracker.worktree)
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
  const steps = { files: file ? [{ changes }] : [], git: git ? [git] : [], gitConflicts: [], repositories: [] }
  const request = {
    direction: 'redo',
    steps,
    onConflict: 'overwrite',
    willApply: true,
    mayCreateWorktree: false,
    endingRuns: [],
  } satisfies PlanRequest
  const planned = await planKinds(
    kindsOf(() => operations),
    request,
  )
  const blocked = planned.conflicts.find(({ resolution, reason }) => resolution === 'skip' || reason === 'open-file')
  const isFolder = planned.changes.some((change) => change.path === path && change.before && !change.before.hash)
  if (blocked || isFolder) {
    throw new BelayError(
      'invalid-path',
      `${blocked?.message ?? `${path} is a folder.`} Nothing was changed. Restore it to another path.`,
    )
  }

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
  return {
    path,
    replaced: [...planned.changes.filter(changesFile), ...planned.gitSteps].some(({ before }) => before),
    git: planned.gitItems,
  }
}
