// Both ends of a job on another host's files. Jobs and answers hold file contents, so they go through Postgres.

import { BelayError, newId, type SessionInfo, toBelayError } from '../../messages/index.ts'
import { atMost, GAVE_UP } from '../../scope/index.ts'
import type { TurnWorker } from '../../session/index.ts'
import type {
  DiskUse,
  FileSystemRuntime,
  SnapshotOperations,
  SnapshotTarget,
  UndoOperations,
} from '../../snapshot/index.ts'
import { SnapshotService } from '../../snapshot/index.ts'
import type { Relay } from '../../store/postgres/index.ts'
import { undoOperationsOf } from '../../undo/index.ts'
import type { AppCommand } from '../../workspace/index.ts'
import { performInWorkspace, type WorkspaceRequest } from './workspace.ts'

const POLL_MS = 1_000
const SILENT_MS = 5_000

type Job =
  | { type: 'run'; worktree: string; owner: string; operation: keyof SnapshotOperations; args: unknown[] }
  | { type: 'runUndo'; worktree: string; owner: string; operation: keyof UndoOperations; args: unknown[] }
  | { type: 'gc' }
  | { type: 'startCommand'; sessionId: string; command: AppCommand }
  | { type: 'workspace'; info: SessionInfo; request: WorkspaceRequest }

type Answer = { type: 'done'; value: unknown } | { type: 'failed'; code: string; message: string }

type Worker = Pick<TurnWorker, 'fileSystem' | 'startCommand' | 'withWorkspace'>

/** Has a worker call `runFileJob`. Resolves once that is arranged. */
export type Dispatch = (jobId: string) => Promise<{ done: Promise<unknown>; giveUp(): void }>

export type Send = (job: Job) => Promise<unknown>

/** Sends jobs to the workers of `home`, or without one to any. */
export function sender(relay: Relay, home: string | undefined, dispatch: Dispatch): Send {
  return async (job) => {
    const id = newId('job')
    await relay.put(id, JSON.stringify(job))
    try {
      const { done, giveUp } = await dispatch(id)
      while ((await atMost(POLL_MS, done)) === GAVE_UP) {
        // Drop the job before giving up, so that a late worker cannot run it after the caller has seen it fail.
        if (!(await relay.drop(id, SILENT_MS))) continue
        giveUp()
        throw noWorker(home)
      }
      const answer: Answer | Job | null = JSON.parse((await relay.read(id)) ?? 'null')
      if (answer?.type === 'done') return answer.value
      throw answer?.type === 'failed' ? new BelayError(answer.code, answer.message) : noWorker(home)
    } finally {
      await relay.drop(id)
    }
  }
}

/** The files on the disk of the workers that `send` reaches. */
export function remoteFileSystem(send: Send): FileSystemRuntime {
  const run = ({ worktree, owner }: SnapshotTarget, operation: keyof SnapshotOperations, ...args: unknown[]) =>
    send({ type: 'run', worktree, owner, operation, args })
  const runUndo = ({ worktree, owner }: SnapshotTarget, operation: keyof UndoOperations, ...args: unknown[]) =>
    send({ type: 'runUndo', worktree, owner, operation, args })
  return {
    // Only the worker knows where it keeps the snapshots.
    snapshotState: ({ worktree = '.' } = {}) => ({ worktree, repository: '' }),
    run: run as FileSystemRuntime['run'],
    runUndo: runUndo as FileSystemRuntime['runUndo'],
    gc: () => send({ type: 'gc' }) as Promise<DiskUse>,
  }
}

export async function runFileJob(relay: Relay, worker: Worker, jobId: string): Promise<void> {
  const job: Job | Answer | null = JSON.parse((await relay.read(jobId)) ?? 'null')
  if (!job || job.type === 'done' || job.type === 'failed') return
  const alive = setInterval(() => relay.touch(jobId).catch(() => {}), POLL_MS)
  const answer = await perform(worker, job).then(
    (value): Answer => ({ type: 'done', value }),
    (thrown: unknown): Answer => {
      const { code, message } = toBelayError(thrown, 'snapshot-failed')
      return { type: 'failed', code, message }
    },
  )
  await relay.touch(jobId, JSON.stringify(answer)).finally(() => clearInterval(alive))
}

async function perform(worker: Worker, job: Job): Promise<unknown> {
  const { fileSystem } = worker
  if (job.type === 'gc') return fileSystem.gc()
  if (job.type === 'startCommand') return worker.startCommand(job.sessionId, job.command)
  if (job.type === 'workspace')
    return worker.withWorkspace(job.info, (workspace) => performInWorkspace(workspace, job.request))
  const tracker = new SnapshotService(fileSystem).tracker(
    fileSystem.snapshotState({ worktree: job.worktree }),
    job.owner,
  )
  const operation = job.type === 'run' ? tracker[job.operation] : undoOperationsOf(tracker)[job.operation]
  // JSON has made null of each argument that was left out.
  return Reflect.apply(
    operation,
    undefined,
    job.args.map((arg) => arg ?? undefined),
  )
}

function noWorker(home: string | undefined): BelayError {
  const what = home === undefined ? 'No worker' : `This session's files are on ${home}, and no worker there`
  return new BelayError('no-worker', `${what} has answered for ${SILENT_MS / 1000} s. Start one, and try again.`)
}
