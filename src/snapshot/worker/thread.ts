import { randomUUID } from 'node:crypto'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import { BelayError, messageOf } from '../../messages/index.ts'
import { dropClaims } from '../repository/claims.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'
import type { Answer, Job, WorkerData } from './protocol.ts'

interface Waiting {
  job: Job
  resolve(value: unknown): void
  reject(error: Error): void
}

/** A worker thread that does jobs in order. It starts with the first, and keeps the process alive only while busy. */
export class Lane {
  readonly #settings: WorktreeSettings
  readonly #waiting: Waiting[] = []
  #worker: Worker | undefined

  constructor(settings: WorktreeSettings) {
    this.#settings = settings
  }

  run(job: Job): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#worker ??= this.#start()
      this.#worker.postMessage(job)
      this.#worker.ref()
      this.#waiting.push({ job, resolve, reject })
    })
  }

  async close(): Promise<void> {
    const worker = this.#worker
    // A late answer must not let the process end while this is awaited.
    worker?.removeAllListeners('message')
    await worker?.terminate()
  }

  #start(): Worker {
    const thread = randomUUID()
    const entry = createRequire(import.meta.url).resolve('#snapshot-worker')
    const workerData: WorkerData = { ...this.#settings, thread }
    const worker = new Worker(entry, { workerData, execArgv: [] })
    let failure = new BelayError('snapshot-closed', 'The file system runtime was closed during a snapshot.')
    worker.on('message', (answer: Answer) => {
      const waiting = this.#waiting.shift()
      if (this.#waiting.length === 0) worker.unref()
      if ('code' in answer) waiting?.reject(new BelayError(answer.code, answer.message))
      else waiting?.resolve(answer.value)
    })
    worker.on('error', (cause) => {
      failure = new BelayError('snapshot-failed', `The snapshot thread failed: ${messageOf(cause)}`, { cause })
    })
    worker.on('exit', () => {
      this.#worker = undefined
      for (const { job, reject } of this.#waiting.splice(0)) {
        dropClaims(job.target.repository, thread)
        reject(failure)
      }
    })
    worker.unref()
    return worker
  }
}
