import type { WorktreeSettings } from '../scan/worktree.ts'
import type { Job } from './protocol.ts'
import { canStartThreads, type PendingJob, SnapshotThread } from './thread.ts'

/** It doubles with each further thread, so that a machine that is merely overloaded does not get ever more of them. */
const SLOW_MS = 500
const STUCK_MS = 15 * 60_000
/** Spare threads end once no job has ended for this long. */
const SPARE_MS = 60_000

/**
 * The threads for one kind of work. There is only one, until a job is slow: other worktrees then move to another thread,
 * so that none waits for a worktree that is huge or stuck. The jobs of one store always run in order.
 */
export class ThreadPool {
  readonly #settings: WorktreeSettings
  readonly #stuckMs: number
  /** The thread that last worked in each store, and so has its cache. */
  readonly #homes = new Map<string, SnapshotThread>()
  #threads: SnapshotThread[] = []
  #shrinking: NodeJS.Timeout | undefined

  constructor(settings: WorktreeSettings, stuckMs: number = STUCK_MS) {
    this.#settings = settings
    this.#stuckMs = stuckMs
  }

  get isRunning(): boolean {
    return this.#threads.some(takesJobs)
  }

  run(job: Job): Promise<unknown> {
    return new Promise((resolve, reject) => this.#dispatch({ job, resolve, reject }))
  }

  /** Starts a thread ahead of its first job, and waits until it runs. */
  async prepare(): Promise<void> {
    if (!this.isRunning) await this.#start().started
  }

  async close(): Promise<void> {
    clearTimeout(this.#shrinking)
    await Promise.all(this.#threads.map((thread) => thread.close()))
  }

  #dispatch({ job, resolve, reject }: PendingJob): void {
    const { repository } = job.target
    const home = this.#homes.get(repository)
    try {
      const thread = home && (home.state === 'well' || home.hasJobFor(repository)) ? home : this.#available()
      this.#homes.set(repository, thread)
      thread.run({ job: home && home !== thread ? { ...job, hasMoved: true } : job, resolve, reject })
    } catch (error) {
      reject(error as Error)
    }
  }

  #available(): SnapshotThread {
    const well = this.#threads.filter(({ state }) => state === 'well')
    const chosen = well.find(({ isIdle }) => isIdle) ?? well[0]
    return chosen ?? ((!canStartThreads() && this.#threads.find(takesJobs)) || this.#start())
  }

  #start(): SnapshotThread {
    const thread = new SnapshotThread(this.#settings, {
      slowMs: () => SLOW_MS * 2 ** Math.max(this.#threads.filter(takesJobs).length - 1, 0),
      stuckMs: this.#stuckMs,
      onSlow: (recalled) => {
        for (const pending of recalled) this.#dispatch(pending)
      },
      onIdle: () => {
        if (thread.isSwollen) this.#replace(thread)
        this.#shrinkLater()
      },
    })
    this.#threads = [...this.#threads.filter(({ state }) => state !== 'ended'), thread]
    return thread
  }

  /** V8 keeps what a large job has used until it needs as much again. Ending the thread gives that back at once. */
  #replace(thread: SnapshotThread): void {
    if (!canStartThreads()) return
    void thread.close()
    // The next starts now, since a command may delete the current folder before it is needed.
    if (!this.isRunning) this.#start()
  }

  #shrinkLater(): void {
    if (this.#threads.length === 1) return
    clearTimeout(this.#shrinking)
    this.#shrinking = setTimeout(() => {
      const idle = this.#threads.filter(({ state, isIdle }) => state === 'well' && isIdle)
      for (const spare of idle.slice(1)) void spare.close()
    }, SPARE_MS).unref()
  }
}

function takesJobs({ state }: SnapshotThread): boolean {
  return state === 'well' || state === 'slow'
}
