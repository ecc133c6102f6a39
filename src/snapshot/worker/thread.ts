import { randomUUID } from 'node:crypto'
import { realpathSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { BelayError, messageOf, NothingChangedError } from '../../messages/index.ts'
import { packageFile } from '../../process/index.ts'
import { isNotFound } from '../errors.ts'
import { dropClaims } from '../repository/claims.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'
import { THREAD_HEAP } from '../thread-heap.ts'
import type { Job, JobResult, WorkerData } from './protocol.ts'

interface PendingJob {
  job: Job
  resolve(value: unknown): void
  reject(error: Error): void
}

/** A new thread asks the system for the current folder, and fails if that is gone. `process.cwd()` may be cached. */
export function canStartThreads(): boolean {
  try {
    return Boolean(realpathSync.native('.'))
  } catch (error) {
    return !isNotFound(error)
  }
}

/**
 * A worker thread that runs jobs in order. It starts with its first job, and keeps the process alive only while busy.
 */
export class SnapshotThread {
  readonly #settings: WorktreeSettings
  readonly #pending: PendingJob[] = []
  #worker: Worker | undefined

  constructor(settings: WorktreeSettings) {
    this.#settings = settings
  }

  get isRunning(): boolean {
    return this.#worker !== undefined
  }

  run(job: Job): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#worker ??= this.#start()
      this.#worker.postMessage(job)
      this.#worker.ref()
      this.#pending.push({ job, resolve, reject })
    })
  }

  /** Starts the thread ahead of its first job, and waits until it runs. A failure is left for that job to report. */
  async prepare(): Promise<void> {
    if (this.#worker) return
    const worker = this.#start()
    this.#worker = worker
    worker.ref()
    await new Promise((resolve) => worker.once('online', resolve).once('exit', resolve))
    // `close` removes the message listener, and needs the process to stay alive.
    if (this.#pending.length === 0 && worker.listenerCount('message') > 0) worker.unref()
  }

  async close(): Promise<void> {
    const worker = this.#worker
    // The message listener unrefs the worker, which could let the process exit while `terminate` is still awaited.
    worker?.removeAllListeners('message')
    await worker?.terminate()
  }

  #start(): Worker {
    const threadId = randomUUID()
    const entry = packageFile('#snapshot-worker')
    const workerData: WorkerData = { ...this.#settings, threadId }
    const worker = new Worker(entry, { workerData, execArgv: [], resourceLimits: THREAD_HEAP })
    let failure = new BelayError('snapshot-closed', 'The file system runtime was closed during a snapshot.')
    worker.on('message', (result: JobResult) => {
      const pending = this.#pending.shift()
      if (this.#pending.length === 0) worker.unref()
      if ('code' in result) pending?.reject(errorOf(result))
      else pending?.resolve(result.value)
    })
    worker.on('error', (cause) => {
      failure = new BelayError('snapshot-failed', `The snapshot thread failed: ${messageOf(cause)}`, { cause })
    })
    worker.on('exit', () => {
      this.#worker = undefined
      for (const { job, reject } of this.#pending.splice(0)) {
        dropClaims(job.target.repository, threadId)
        reject(failure)
      }
    })
    worker.unref()
    return worker
  }
}

function errorOf({ code, message, why }: Extract<JobResult, { code: string }>): BelayError {
  return why === undefined ? new BelayError(code, message) : new NothingChangedError(code, message, why)
}
