import { AsyncLocalStorage } from 'node:async_hooks'
import { BelayError, type Cause, STOP_MODES, type StopMode } from '../messages/index.ts'
import { follow } from './signal.ts'
import type { Stop } from './stop.ts'
import { GAVE_UP, withinGrace } from './wait.ts'

interface ScopeOptions {
  parent?: Scope
  /** Forces the scope when it fires. */
  signal?: AbortSignal
  /** How long work may go on after a forced stop. Inherited by default. */
  graceMs?: number
}

/**
 * Holds the current scope. Other folders use it through `ambient.ts`.
 * It is entered only around tools and hooks, because on Node 20 the first entry slows every promise in the process.
 */
export const ambient = new AsyncLocalStorage<Scope | undefined>()

export type Cleanup = () => unknown

/** The longest delay that a timer takes. */
export const MAX_TIMER_MS = 2 ** 31 - 1

/**
 * A lifetime. Runs, calls, processes and phases are all scopes in one tree:
 * a stop travels down it and never up, and a scope closes after its children.
 *
 * @example
 * const scope = new Scope({ parent: currentScope() })
 * scope.stopAfter(5_000)
 * scope.defer(() => connection.end())
 * try { await runIn(scope, work) } finally { await scope.close() }
 */
export class Scope {
  readonly parent: Scope | undefined
  readonly graceMs: number
  readonly #children = new Set<Scope>()
  readonly #listeners = new Set<(stop: Stop) => void>()
  readonly #cleanups: Cleanup[] = []
  readonly #unfollow: (() => void) | undefined
  #state: 'open' | 'closing' | 'closed' = 'open'
  #stopped: Stop | undefined
  #controller: AbortController | undefined
  #deadline: NodeJS.Timeout | undefined
  #closing: Promise<unknown[]> | undefined
  #owner: Promise<unknown> | undefined

  constructor({ parent, signal, graceMs }: ScopeOptions = {}) {
    parent?.assertOpen()
    this.parent = parent
    this.graceMs = graceMs ?? parent?.graceMs ?? 1_000
    this.#stopped = parent?.stopped && inherited(parent.stopped)
    this.#unfollow = signal && follow(signal, (cause) => this.stop('force', cause))
    if (parent) parent.#children.add(this)
  }

  get stopped(): Stop | undefined {
    return this.#stopped
  }

  get forced(): boolean {
    return this.#stopped?.mode === 'force'
  }

  get open(): boolean {
    return this.#state === 'open'
  }

  /** Whether closing it would end or clean up nothing. */
  get empty(): boolean {
    return this.#children.size === 0 && this.#cleanups.length === 0
  }

  /** Fires at `force`. Made on first use, since most scopes never need one. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    this.#abortIfForced()
    return this.#controller.signal
  }

  assertOpen(): void {
    if (this.open) return
    throw new BelayError(
      'scope-closed',
      'The call that this work belongs to has ended. To start work that outlives a call, wrap it in detached().',
    )
  }

  /** Raises the stop mode here and below. A weaker or equal mode changes nothing. */
  stop(mode: StopMode, cause: Cause): void {
    this.#raise({ mode, cause, at: performance.now() })
  }

  /** Forces the scope if it is still not closed in `ms`. Past `MAX_TIMER_MS` there is no deadline. */
  stopAfter(ms: number | null | undefined): void {
    if (ms === null || ms === undefined || ms > MAX_TIMER_MS || !this.open) return
    clearTimeout(this.#deadline)
    this.#deadline = setTimeout(() => this.stop('force', { source: 'timeout', reason: `timed out after ${ms} ms` }), ms)
  }

  /** Calls `listener` whenever the mode rises, and now if the scope is stopped. Returns the unsubscribe function. */
  onStop(listener: (stop: Stop) => void): () => void {
    this.#listeners.add(listener)
    if (this.#stopped) listener(this.#stopped)
    return () => this.#listeners.delete(listener)
  }

  /** Cleanups run at close, last in first out. One that comes too late for that runs at once. */
  defer(cleanup: Cleanup): void {
    if (this.#state === 'closed') void this.#clean(cleanup)
    else this.#cleanups.push(cleanup)
  }

  /** Leaves closing to `owner`, which must end promptly when forced. A parent that closes first waits for it. */
  closedBy(owner: Promise<unknown>): void {
    this.#owner = owner.catch(() => {})
  }

  /** Forces and closes the children that are left, then cleans up. Resolves with what the cleanups threw. */
  close(): Promise<unknown[]> {
    if (this.#state === 'open') this.#state = 'closing'
    // Deferred, so that a cleanup or listener that calls close() finds this promise.
    this.#closing ??= Promise.resolve().then(() => this.#close())
    return this.#closing
  }

  /** Does the work of `close`, but stays open, so that a stop still reaches what its owner does next. */
  async unwind(): Promise<unknown[]> {
    const children = [...this.#children]
    for (const child of children) child.stop('force', { source: 'parent', reason: 'the work that started it ended' })
    const closed = children.map(
      (child) => child.#owner?.then(() => child.close()).then((): unknown[] => []) ?? child.close(),
    )
    const errors = closed.length > 0 ? (await Promise.all(closed)).flat() : []
    for (let cleanup = this.#cleanups.pop(); cleanup; cleanup = this.#cleanups.pop()) {
      errors.push(...(await this.#clean(cleanup)))
    }
    return errors
  }

  async #close(): Promise<unknown[]> {
    const errors: unknown[] = []
    while (!this.empty) errors.push(...(await this.unwind()))
    this.#state = 'closed'
    clearTimeout(this.#deadline)
    this.#unfollow?.()
    if (this.parent) this.parent.#children.delete(this)
    return errors
  }

  /** A cleanup gets a scope of its own, so that it can still start work after this one was forced. */
  async #clean(cleanup: Cleanup): Promise<unknown[]> {
    const own = new Scope({ graceMs: this.graceMs })
    try {
      const done = ambient.run(own, async () => cleanup())
      if ((await withinGrace(this, done)) !== GAVE_UP) return []
      own.stop('force', { source: 'timeout' })
      return [new BelayError('cleanup-timeout', 'A cleanup did not finish within the grace time.')]
    } catch (error) {
      return [error]
    } finally {
      await own.close()
    }
  }

  #raise(stop: Stop): void {
    const rises = !this.#stopped || STOP_MODES.indexOf(stop.mode) > STOP_MODES.indexOf(this.#stopped.mode)
    if (!rises || this.#state === 'closed') return
    this.#stopped = stop
    // A listener may raise the mode again. Skip the rest then, so that none gets the weaker stop after the stronger.
    for (const listener of [...this.#listeners]) if (this.#stopped === stop) listener(stop)
    for (const child of this.#children) child.#raise(inherited(stop))
    this.#abortIfForced()
  }

  #abortIfForced(): void {
    if (!this.forced || !this.#controller || this.#controller.signal.aborted) return
    this.#controller.abort(new DOMException(this.#stopped?.cause.reason ?? 'The work was stopped.', 'AbortError'))
  }
}

function inherited(stop: Stop): Stop {
  return { ...stop, cause: { ...stop.cause, source: 'parent' } }
}
