import { randomUUID } from 'node:crypto'
import { realpathSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { BelayError, messageOf, NothingChangedError } from '../../messages/index.ts'
import { packageFile } from '../../process/index.ts'
import { atMost } from '../../scope/index.ts'
import { isNotFound } from '../errors.ts'
import { dropClaims } from '../repository/claims.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'
import { THREAD_HEAP } from '../thread-heap.ts'
import type { Answer, Job, JobResult, Order, WorkerData } from './protocol.ts'

/** A thread that is in a system call, or waits for git, cannot be ended until that returns. */
const END_WAIT_MS = 2_000

export interface PendingJob {
  job: Job
  resolve(value: unknown): void
  reject(error: Error): void
}

export interface ThreadOptions {
  /** How long a job may take before it is slow, and before it is given up. */
  slowMs(): number
  stuckMs: number
  /** Gets the jobs that waited behind a slow one, in order. */
  onSlow(recalled: PendingJob[]): void
  onIdle(): void
}

/** A new thread asks the system for the current folder, and fails if that is gone. `process.cwd()` may be cached. */
export function canStartThreads(): boolean {
  try {
    return Boolean(realpathSync.native('.'))
  } catch (error) {
    return !isNotFound(error)
  }
}

/** A worker thread that runs jobs in order. It keeps the process alive only while busy. */
export class SnapshotThread {
  /** `slow` lasts until the job that is running ends. `ending` lasts until the thread has. */
  state: 'well' | 'slow' | 'ending' | 'ended' = 'well'
  /** See `Answer.isSwollen`. */
  isSwollen = false
  /** Resolves once the thread runs. A failure is left for its first job to report. */
  readonly started: Promise<unknown>
  readonly #options: ThreadOptions
  readonly #worker: Worker
  readonly #running = new Int32Array(new SharedArrayBuffer(4))
  readonly #pending: (PendingJob & { serial: number })[] = []
  #failure = new BelayError('snapshot-closed', 'The file system runtime was closed during a snapshot.')
  #serial = 0
  #timer: NodeJS.Timeout | undefined

  constructor(settings: WorktreeSettings, options: ThreadOptions) {
    this.#options = options
    const threadId = randomUUID()
    const workerData: WorkerData = { ...settings, threadId, running: this.#running }
    const worker = new Worker(packageFile('#snapshot-worker'), {
      workerData,
      execArgv: [],
      resourceLimits: THREAD_HEAP,
    })
    this.#worker = worker
    worker.on('message', (answer: Answer) => this.#finish(answer))
    worker.on('error', (cause) => {
      this.#failure = new BelayError('snapshot-failed', `The snapshot thread failed: ${messageOf(cause)}`, { cause })
    })
    worker.on('exit', () => {
      this.state = 'ended'
      clearTimeout(this.#timer)
      for (const { job, reject } of this.#pending.splice(0)) {
        reject(this.#failure)
        dropClaims(job.target.repository, threadId)
      }
    })
    this.started = new Promise((resolve) => worker.once('online', resolve).once('exit', resolve)).then(() => {
      if (this.isIdle && this.state === 'well') worker.unref()
    })
  }

  get isIdle(): boolean {
    return this.#pending.length === 0
  }

  hasJobFor(repository: string): boolean {
    return this.#pending.some(({ job }) => job.target.repository === repository)
  }

  run(pending: PendingJob): void {
    if (this.state === 'ending') {
      pending.reject(this.#failure)
      return
    }
    const order: Order = { job: pending.job, serial: ++this.#serial }
    this.#worker.postMessage(order)
    this.#worker.ref()
    if (this.#pending.push({ ...pending, serial: order.serial }) === 1) this.#watch()
  }

  /** Rejects its jobs, though they stay listed until the thread has ended and its claims can be removed. */
  async close(): Promise<void> {
    if (this.state === 'ending' || this.state === 'ended') return
    this.state = 'ending'
    clearTimeout(this.#timer)
    await atMost(END_WAIT_MS, this.#worker.terminate())
    for (const { reject } of this.#pending) reject(this.#failure)
    this.#worker.unref()
  }

  #finish({ result, isSwollen }: Answer): void {
    if (this.state === 'ending') return
    this.isSwollen ||= isSwollen
    const pending = this.#pending.shift()
    this.state = 'well'
    this.#watch()
    if ('code' in result) pending?.reject(errorOf(result))
    else pending?.resolve(result.value)
    if (!this.isIdle) return
    this.#worker.unref()
    this.#options.onIdle()
  }

  #watch(): void {
    clearTimeout(this.#timer)
    if (!this.isIdle) this.#timer = setTimeout(() => this.#recall(), this.#options.slowMs()).unref()
  }

  /** Takes back the jobs that have not begun. See `WorkerData.running`. */
  #recall(): void {
    const [first] = this.#pending
    // The thread may still be starting, or its answer be on the way.
    if (!first || Atomics.compareExchange(this.#running, 0, first.serial, -this.#serial) !== first.serial) {
      this.#watch()
      return
    }
    this.state = 'slow'
    this.#timer = setTimeout(() => this.#giveUp(first.job), this.#options.stuckMs).unref()
    this.#options.onSlow(this.#pending.splice(1))
  }

  #giveUp({ target }: Job): void {
    const what = `Work on the files of ${target.worktree || target.repository} did not end in ${this.#options.stuckMs / 1000} s`
    const advice = `Check that its disk answers, and that of ${target.repository}.`
    this.#failure = new BelayError('snapshot-failed', `${what}, and was given up. ${advice}`)
    void this.close()
  }
}

function errorOf({ code, message, why }: Extract<JobResult, { code: string }>): BelayError {
  return why === undefined ? new BelayError(code, message) : new NothingChangedError(code, message, why)
}
