import { chmodSync, existsSync, mkdirSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type {
  AbandonReport,
  DiffLimits,
  DiffSummary,
  GitChange,
  GitItem,
  Heads,
  PathChange,
  TrashItem,
} from '../../messages/index.ts'
import { realPathOf, statOf } from '../files.ts'
import { applyGit, planGit } from '../git-state/index.ts'
import { GitRecorder } from '../git-state/recorder.ts'
import { parentOf } from '../paths.ts'
import { beginCall, dropCalls, endCalls, headsOver } from '../recording/calls.ts'
import { announceChanges } from '../recording/open-calls.ts'
import { repositoryPathOf } from '../repository/location.ts'
import { plansOf, Repository } from '../repository/repository.ts'
import { Trash } from '../repository/trash.ts'
import { abandonChanges } from '../restore/abandon.ts'
import { applyChanges, assertNotStandIn, makeFolder, removeSideFiles } from '../restore/apply.ts'
import { isDatabase } from '../restore/databases.ts'
import { diffWithin } from '../restore/diffs.ts'
import { planFiles } from '../restore/plan.ts'
import type { FilePlan, FilePlanRequest, TrashBatch, TrashEntry } from '../undo-port.ts'
import { logsOf } from '../write-log/format.ts'
import { readLog, trimLog } from '../write-log/patches.ts'
import { beginSweep, dropSweep, endSweep, isSmall } from '../write-log/sweeps.ts'
import type { OperationContext } from './operations.ts'

type Context = OperationContext

/** The operations of `UndoOperations` that the worker does. */
export const undoOperations = {
  beginCall,
  endCalls,
  dropCalls,
  readLog,
  trimLog,
  beginSweep,
  endSweep,
  dropSweep,
  isSmall,

  diffWithin: ({ repository }: Context, patches: PathChange[][], limits: DiffLimits): DiffSummary =>
    diffWithin(repository.objects, patches, limits),

  planFiles({ loggedWorktree: worktree, repository, owner }: Context, request: FilePlanRequest): FilePlan {
    const plan = planFiles(worktree, request, true)
    const hashes = plan.changes.flatMap(({ before, after }) => [before?.hash, after?.hash])
    if (request.keep) repository.keepBlobs(plansOf(owner), hashes)
    return plan
  },

  applyFiles(
    { loggedWorktree: worktree, repository, owner }: Context,
    changes: PathChange[],
    worktreeMode?: number,
  ): { skipped: string[] } {
    if (worktreeMode !== undefined) {
      mkdirSync(dirname(worktree.path), { recursive: true })
      makeFolder(worktree, worktree.path)
      chmodSync(worktree.path, worktreeMode & 0o7777)
    }
    assertNotStandIn(worktree, changes)
    announceChanges(repository, owner, changes)
    return applyChanges(worktree, changes, true)
  },

  cleanUp: ({ worktree }: Context, changes: PathChange[]): void => removeSideFiles(worktree, changes),

  abandon: (context: Context, changes: PathChange[], git: GitChange[]): AbandonReport =>
    abandonChanges(context.loggedWorktree, () => recorderOf(context), changes, git),

  absent: ({ worktree }: Context, paths: string[]): string[] =>
    paths.filter((path) => !statOf(worktree.absolute(path))),

  headsOf({ worktree }: Context, repositories: string[]): Heads {
    const heads = headsOver(
      worktree,
      repositories.map((path) => (path.startsWith('../') ? '' : parentOf(path))),
    )
    return Object.fromEntries(Object.entries(heads).filter(([path]) => repositories.includes(path)))
  },

  planGit: (
    context: Context,
    changes: GitChange[],
    direction: 'undo' | 'redo',
  ): { steps: GitChange[]; items: GitItem[] } => planGit(recorderOf(context), context.owner, changes, direction),

  applyGit(context: Context, steps: GitChange[], reflogMessage: string): { skipped: GitItem[] } {
    context.worktree.assertPresent()
    announceChanges(
      context.repository,
      context.owner,
      [],
      steps.map(({ path }) => path),
    )
    return applyGit(recorderOf(context), steps, reflogMessage)
  },

  addToTrash: (context: Context, batch: TrashBatch): void => trashOf(context).add(batch),
  removeFromTrash: (context: Context, batchId?: string): number => trashOf(context).remove(batchId),
  listTrash: (context: Context): TrashItem[] => trashOf(context).list(),

  readTrash(context: Context, ids: readonly string[]): TrashEntry[] {
    const isWhole = ({ together }: TrashEntry): boolean =>
      together.length < 2 || together.some(({ path, before }) => isDatabase(context.worktree, path, before))
    return trashOf(context)
      .items(ids)
      .map((entry) => (isWhole(entry) ? entry : { ...entry, together: entry.file ? [entry.file] : [] }))
  },

  dropPlans: ({ repository, owner }: Context): void => repository.release(plansOf(owner)),

  adoptFrom({ repository, root, owner }: Context, oldWorktree: string): void {
    // A link to the new folder may have been left at the old path, so that path is tried with and without following it.
    const places = [realPathOf(oldWorktree), join(realPathOf(dirname(oldWorktree)), basename(oldWorktree)), oldWorktree]
    for (const path of new Set(places.map((place) => repositoryPathOf(root, place)))) {
      if (path === repository.path || !existsSync(path)) continue
      const old = new Repository(path, repository.threadId)
      old.use(() => {
        const trash = Trash.of(old, owner)
        repository.adopt(old, [owner, plansOf(owner), ...trash.owners], [trash.folder, logsOf('', owner)])
      })
    }
  },
}

function trashOf({ repository, owner }: Context): Trash {
  return Trash.of(repository, owner)
}

/** What was recorded earlier can be undone even if this runtime records none of git's state. */
function recorderOf({ git, repository, worktree }: Context): GitRecorder {
  return git ?? new GitRecorder(repository, worktree.path)
}
