import { isDeepStrictEqual } from 'node:util'
import { BelayError, type FileDiff } from '../messages/index.ts'
import type { SnapshotPatch, SnapshotService, SnapshotState, SnapshotTracker } from '../snapshot/index.ts'

interface Binding {
  state: SnapshotState
  tracker: SnapshotTracker
}

/** Snapshots by session id. A session is bound to one worktree. */
export class SessionSnapshotService {
  readonly snapshots: SnapshotService
  readonly #bindings = new Map<string, Binding>()

  constructor({ snapshots }: { snapshots: SnapshotService }) {
    this.snapshots = snapshots
  }

  bind(options: { sessionId: string; state: SnapshotState }): SnapshotTracker {
    this.bindState(options)
    return this.#require(options.sessionId).tracker
  }

  bindState({ sessionId, state }: { sessionId: string; state: SnapshotState }): void {
    const bound = this.#bindings.get(sessionId)?.state
    const copy = structuredClone(state)
    if (!bound) {
      this.#bindings.set(sessionId, { state: copy, tracker: this.snapshots.tracker(copy, sessionId) })
    } else if (!isDeepStrictEqual(bound, copy)) {
      const message = `The session ${sessionId} is already bound to other snapshots, of ${bound.worktree}. Unbind it first.`
      throw new BelayError('snapshot-bound', message)
    }
  }

  /** Forgets the binding. What the session has stored stays until its tracker's `release`. */
  unbind(sessionId: string): void {
    this.#bindings.delete(sessionId)
  }

  reset(): void {
    this.#bindings.clear()
  }

  tracker(sessionId: string): SnapshotTracker | undefined {
    return this.#bindings.get(sessionId)?.tracker
  }

  getState(sessionId: string): SnapshotState | undefined {
    return structuredClone(this.#bindings.get(sessionId)?.state)
  }

  requireState(sessionId: string): SnapshotState {
    return structuredClone(this.#require(sessionId).state)
  }

  async track(sessionId: string): Promise<string | undefined> {
    return this.tracker(sessionId)?.track()
  }

  async patch(sessionId: string, hash: string): Promise<SnapshotPatch> {
    return this.#require(sessionId).tracker.patch(hash)
  }

  async restore(sessionId: string, hash: string): Promise<void> {
    return this.#require(sessionId).tracker.restore(hash)
  }

  async revert(sessionId: string, patches: readonly SnapshotPatch[]): Promise<void> {
    return this.#require(sessionId).tracker.revert(patches)
  }

  async diff(sessionId: string, hash: string): Promise<string> {
    return this.#require(sessionId).tracker.diff(hash)
  }

  async diffFull(sessionId: string, from: string, to: string): Promise<FileDiff[]> {
    return this.#require(sessionId).tracker.diffFull(from, to)
  }

  #require(sessionId: string): Binding {
    const binding = this.#bindings.get(sessionId)
    if (binding) return binding
    throw new BelayError('snapshot-unbound', `The session ${sessionId} is not bound to a worktree. Call bind first.`)
  }
}
