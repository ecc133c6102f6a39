// The entry point of a snapshot worker thread. It runs each job synchronously, and posts the result back.
import { existsSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { BelayError, messageOf } from '../../messages/index.ts'
import { runGit } from '../git/command.ts'
import { collectGarbage } from '../repository/gc.ts'
import { Repository } from '../repository/repository.ts'
import { Scanner } from '../scan/scanner.ts'
import { Worktree } from '../scan/worktree.ts'
import { type OperationContext, operations } from './operations.ts'
import type { Job, JobResult, WorkerData } from './protocol.ts'

/** What the thread keeps for a worktree between jobs. `damageLog` is as the last job saw it. */
type OpenWorktree = Pick<OperationContext, 'repository' | 'worktree' | 'scanner'> & { damageLog?: string }

/** How many worktrees keep their scanner's cache in memory. */
const MAX_OPEN_WORKTREES = 32

const settings: WorkerData = workerData
/** Ordered by last use, with the least recently used first. */
const openWorktrees = new Map<string, OpenWorktree>()

parentPort?.on('message', (job: Job) => parentPort?.postMessage(resultOf(job)))

function resultOf(job: Job): JobResult {
  try {
    return { value: perform(job) }
  } catch (error) {
    if (error instanceof BelayError) return { code: error.code, message: error.message }
    const path = job.target.worktree || job.target.repository
    return { code: 'snapshot-failed', message: `Could not do ${job.operation} for ${path}: ${messageOf(error)}` }
  }
}

function perform({ operation, target, args, touched }: Job): unknown {
  if (operation === 'gc' || operation === 'release') {
    if (!existsSync(target.repository)) return operation === 'gc' ? { before: 0, after: 0 } : undefined
    const repository = new Repository(target.repository, settings.threadId)
    if (operation === 'gc') return collectGarbage(repository)
    repository.release(target.owner)
    collectGarbage(repository)
    return undefined
  }
  const opened = openWorktree(target)
  const run = operations[operation] as (context: OperationContext, ...args: unknown[]) => unknown
  return opened.repository.use(() => {
    const { damageLog } = opened.repository.objects
    if (damageLog !== opened.damageLog) opened.scanner.clearCache()
    opened.damageLog = damageLog
    return run({ ...opened, owner: target.owner, touched }, ...args)
  })
}

function openWorktree(target: Job['target']): OpenWorktree {
  // Report a missing git on first use, rather than later when packing needs it.
  if (openWorktrees.size === 0) runGit(['--version'])
  const key = `${target.repository}\0${target.worktree}`
  let opened = openWorktrees.get(key)
  if (!opened) {
    const repository = new Repository(target.repository, settings.threadId)
    const worktree = new Worktree(target.worktree, repository.objects, settings)
    opened = { repository, worktree, scanner: new Scanner(worktree) }
  }
  openWorktrees.delete(key)
  openWorktrees.set(key, opened)
  for (const oldest of openWorktrees.keys()) if (openWorktrees.size > MAX_OPEN_WORKTREES) openWorktrees.delete(oldest)
  return opened
}
