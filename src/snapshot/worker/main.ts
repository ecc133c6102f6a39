// The entry point of a snapshot worker thread. It runs each job synchronously, and posts the result back.

import { parentPort, workerData } from 'node:worker_threads'
import { BelayError, messageOf, NothingChangedError } from '../../messages/index.ts'
import { runGit } from '../git/command.ts'
import { GitRecorder } from '../git-state/recorder.ts'
import { Surroundings } from '../recording/surroundings.ts'
import { Repository } from '../repository/repository.ts'
import { Scanner } from '../scan/scanner.ts'
import { Worktree } from '../scan/worktree.ts'
import { loggedByOthers } from '../write-log/others.ts'
import { type OperationContext, operations } from './operations.ts'
import { gc, release } from './packing.ts'
import type { Answer, Job, JobResult, Order, WorkerData } from './protocol.ts'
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
/** A new thread's heap is about a third of this. It is looked at only after a long job, so that quick ones pay nothing. */
const SWOLLEN_BYTES = 32 * 2 ** 20
const LONG_JOB_MS = 200

const ALL_OPERATIONS = { ...operations, ...undoOperations }

const settings: WorkerData = workerData
/** Ordered by last use, with the least recently used first. */
const openWorktrees = new Map<string, OpenWorktree>()

/** The stores in which another thread may have made a pass since this one did. */
const outdated = new Set<string>()
let lastRecalled = 0

parentPort?.on('message', ({ job, serial }: Order) => {
  if (serial <= lastRecalled) return
  Atomics.store(settings.running, 0, serial)
  const started = Date.now()
  const result = resultOf(job)
  lastRecalled = Math.max(lastRecalled, -Atomics.exchange(settings.running, 0, 0))
  parentPort?.postMessage({ result, isSwollen: Date.now() - started > LONG_JOB_MS && isSwollen() } satisfies Answer)
})

function isSwollen(): boolean {
  const hasCache = [...openWorktrees.values()].some(({ scanner }) => scanner.hasCache)
  return !hasCache && process.memoryUsage().heapTotal > SWOLLEN_BYTES
}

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

function perform({ operation, target, args, touched, ownFiles, hasMoved }: Job): unknown {
  if (hasMoved) outdated.add(target.repository)
  if (operation === 'gc') return gc(new Repository(target.repository, settings.threadId))
  if (operation === 'release') return release(new Repository(target.repository, settings.threadId), target.owner)
  const opened = openWorktree(target, ownFiles)
  const run = ALL_OPERATIONS[operation] as (context: OperationContext, ...args: unknown[]) => unknown
  return opened.repository.use(() => {
    const { damageLog } = opened.repository.objects
    if (damageLog !== opened.damageLog)
      for (const cache of [opened.scanner, opened.git, opened.surroundings]) cache?.clearCache()
    opened.damageLog = damageLog
    const known = outdated.has(target.repository) ? undefined : touched
    const value = run({ ...opened, owner: target.owner, touched: known, root: settings.root, loggedByOthers }, ...args)
    if (operation === 'lastTree') outdated.delete(target.repository)
    return value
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
