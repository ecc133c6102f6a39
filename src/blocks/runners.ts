import { BelayError, BusyError } from '../messages/index.ts'
import { detached, guarded } from '../scope/index.ts'

/** Is called exactly once for each start and end. It is never awaited, and what it throws harms no run. */
export interface RunnerObserver {
  onStart?(sessionId: string, controller: AbortController): unknown
  onEnd?(sessionId: string): unknown
}

/** Tells observers of starts and ends, in the order in which they were given. */
export class SessionRunnerLifecycle implements RunnerObserver {
  readonly #observers: readonly RunnerObserver[]
  readonly #due: (() => unknown)[] = []

  constructor(observers: readonly RunnerObserver[] = []) {
    this.#observers = [...observers]
  }

  onStart(sessionId: string, controller: AbortController): void {
    this.#tell((observer) => observer.onStart?.(sessionId, controller))
  }

  onEnd(sessionId: string): void {
    this.#tell((observer) => observer.onEnd?.(sessionId))
  }

  /** An observer may start the next run from `onEnd`. The shared queue gives the others that end before the new start. */
  #tell(call: (observer: RunnerObserver) => unknown): void {
    for (const observer of this.#observers) this.#due.push(() => call(observer))
    for (let next = this.#due.shift(); next; next = this.#due.shift()) guarded('A runner observer', next)
  }
}

export type Work<T> = (signal: AbortSignal) => T | PromiseLike<T>

export interface RunnerTask<T> {
  work: Work<T>
  /** A new one by default. */
  controller?: AbortController
  /** The result of work that `cancel` gave up. Without it, callers get an error with the code `interrupted`. */
  onInterrupt?: () => T | PromiseLike<T>
}

export interface SessionRunnerOptions {
  lifecycle?: RunnerObserver
  /** How long `cancel` waits, 1,000 by default. Keep it well above the agent's `graceMs`. */
  giveUpMs?: number
}

interface Slot {
  controller: AbortController
  result: Promise<unknown>
  giveUp(): void
}

/** One piece of work for each session at a time. Different sessions never wait for each other. */
export class SessionRunnerManager {
  readonly #slots = new Map<string, Slot>()
  readonly #lifecycle: RunnerObserver
  readonly #giveUpMs: number

  constructor({ lifecycle = {}, giveUpMs = 1_000 }: SessionRunnerOptions = {}) {
    if (!(typeof giveUpMs === 'number' && giveUpMs >= 0 && giveUpMs < 2 ** 31)) {
      throw new BelayError('invalid-option', `giveUpMs must be from 0 to ${2 ** 31 - 1}, not ${String(giveUpMs)}.`)
    }
    this.#lifecycle = lifecycle
    this.#giveUpMs = giveUpMs
  }

  /** Starts the work before it returns. If the session is busy, starts nothing and shares the running work's result. */
  ensureRunning<T>(sessionId: string, task: RunnerTask<T>): Promise<T> {
    return (this.#slots.get(sessionId)?.result as Promise<T> | undefined) ?? this.#start(sessionId, task)
  }

  /** Like `ensureRunning`, but rejects with `BusyError` if the session is busy. */
  runExclusive<T>(sessionId: string, work: Work<T>): Promise<T> {
    return this.#slots.has(sessionId) ? Promise.reject(new BusyError(sessionId)) : this.#start(sessionId, { work })
  }

  /** Aborts the session's work, and resolves once it has ended or been given up. */
  async cancel(sessionId: string): Promise<void> {
    const slot = this.#slots.get(sessionId)
    if (!slot) return
    const timer = setTimeout(slot.giveUp, this.#giveUpMs)
    slot.controller.abort()
    await Promise.allSettled([slot.result])
    clearTimeout(timer)
  }

  async isBusy(sessionId: string): Promise<boolean> {
    return this.#slots.has(sessionId)
  }

  async assertNotBusy(sessionId: string): Promise<void> {
    if (this.#slots.has(sessionId)) throw new BusyError(sessionId)
  }

  #start<T>(sessionId: string, { work, controller = new AbortController(), onInterrupt }: RunnerTask<T>): Promise<T> {
    let settle: (outcome: Promise<T>) => void
    const result = new Promise<T>((resolve) => (settle = resolve))
    const end = (outcome: () => T | PromiseLike<T>): void => {
      // Work that was given up may end during a later run.
      if (this.#slots.get(sessionId) !== slot) return
      this.#slots.delete(sessionId)
      guarded('A runner observer', () => this.#lifecycle.onEnd?.(sessionId))
      settle(attempt(outcome))
    }
    const giveUp = (): void => end(onInterrupt ?? (() => Promise.reject(interrupted(sessionId, this.#giveUpMs))))
    const slot: Slot = { controller, result, giveUp }

    this.#slots.set(sessionId, slot)
    guarded('A runner observer', () => this.#lifecycle.onStart?.(sessionId, controller))
    const running = attempt(() => work(controller.signal))
    const finish = (): void => end(() => running)
    running.then(finish, finish)
    return result
  }
}

/** Runs `fn` now, outside the caller's scope, and turns a throw into a rejection. */
function attempt<T>(fn: () => T | PromiseLike<T>): Promise<T> {
  return new Promise((resolve) => resolve(detached(fn)))
}

function interrupted(sessionId: string, ms: number): BelayError {
  const what = `The work of the session ${sessionId} had not ended ${ms} ms after it was cancelled, and was given up.`
  return new BelayError('interrupted', `${what} Have it heed its signal, or raise giveUpMs.`)
}
