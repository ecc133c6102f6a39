// The entry point of a snapshot worker thread. It runs each job synchronously, and posts the result back.

import { existsSync, rmSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { BelayError, messageOf, NothingChangedError } from '../../messages/index.ts'
import { runGit } from '../git/command.ts'
import { collectGitObjects } from '../git-state/objects/collect.ts'
import { GitRecorder } from '../git-state/recorder.ts'
import { Surroundings } from '../recording/surroundings.ts'
import { collectGarbage } from '../repository/gc.ts'
import { plansOf, Repository } from '../repository/repository.ts'
import { Trash } from '../repository/trash.ts'
import { Scanner } from '../scan/scanner.ts'
import { Worktree } from '../scan/worktree.ts'
import { logsOf } from '../write-log/format.ts'
import { loggedByOthers } from '../write-log/others.ts'
import { type OperationContext, operations } from './operations.ts'
import type { Job, JobResult, WorkerData } from './protocol.ts'
import { undoOperations } from './undo-operations.ts'

/** What the thread keeps for a worktree between jobs. `damageLog` is as the last job saw it. */
type OpenWorktree = Pick<
  OperationContext,
  'repository' | 'worktree' | 'loggedWorktree' | 'scanner' | 'git' | 'surroundings'
> & {
  damageLog?: string
}

/** How many worktrees keep their scanner's cache in memory. */
const MAX_OPEN_WORKTREES = 32

const ALL_OPERATIONS = { ...operations, ...undoOperations }

const settings: WorkerData = workerData
/** Ordered by last use, with the least recently used first. */
const openWorktrees = new Map<string, OpenWorktree>()

parentPort?.on('message', (job: Job) => parentPort?.postMessage(resultOf(job)))

function resultOf(job: Job): JobResult {
  try {
    return { value: perform(job) }
  } catch (error) {
    if (error instanceof NothingChangedError) return { code: error.code, message: error.message, why: error.why }
    if (error instanceof BelayError) return { code: error.code, message: error.message }
    const path = job.target.worktree || job.target.repository
    return { code: 'snapshot-failed', message: `Could not work on the files of ${path}: ${messageOf(error)}` }
  }
}

function perform({ operation, target, args, touched, ownFiles }: Job): unknown {
  if (operation === 'gc' || operation === 'release') {
    if (!existsSync(target.repository)) return operation === 'gc' ? { before: 0, after: 0 } : undefined
    const repository = new Repository(target.repository, settings.threadId)
    repository.use(() => {
      Trash.expire(repository)
      if (operation === 'gc') return
      Trash.of(repository, target.owner).remove()
      rmSync(logsOf(target.repository, target.owner), { recursive: true, force: true })
      for (const owner of [target.owner, plansOf(target.owner)]) repository.release(owner)
    })
    const diskUse = collectGarbage(repository, collectGitObjects)
    return operation === 'gc' ? diskUse : undefined
  }
  const opened = openWorktree(target, ownFiles)
  const run = ALL_OPERATIONS[operation] as (context: OperationContext, ...args: unknown[]) => unknown
  return opened.repository.use(() => {
    const { damageLog } = opened.repository.objects
    if (damageLog !== opened.damageLog)
      for (const cache of [opened.scanner, opened.git, opened.surroundings]) cache?.clearCache()
    opened.damageLog = damageLog
    return run({ ...opened, owner: target.owner, touched, root: settings.root, loggedByOthers }, ...args)
  })
}

function openWorktree(target: Job['target'], ownFiles: string[]): OpenWorktree {
  // Report a missing git on first use, rather than later when packing needs it.
  if (openWorktrees.size === 0) runGit(['--version'])
  const key = [target.repository, target.worktree, ...ownFiles].join('\0')
  let opened = openWorktrees.get(key)
  if (!opened) {
    const repository = new Repository(target.repository, settings.threadId)
    const worktree = new Worktree(target.worktree, repository.objects, settings, ownFiles)
    const { maxFileBytes, maxLoggedFileBytes } = settings.limits
    const limits = { ...settings.limits, maxFileBytes: Math.max(maxFileBytes, maxLoggedFileBytes) }
    opened = {
      repository,
      worktree,
      loggedWorktree: new Worktree(target.worktree, repository.objects, { ...settings, limits }, ownFiles),
      scanner: new Scanner(worktree, settings.ignored),
      git: settings.git ? new GitRecorder(repository, worktree.path) : undefined,
      surroundings: new Surroundings(worktree, settings),
    }
  }
  openWorktrees.delete(key)
  openWorktrees.set(key, opened)
  for (const oldest of openWorktrees.keys()) if (openWorktrees.size > MAX_OPEN_WORKTREES) openWorktrees.delete(oldest)
  return opened
}
