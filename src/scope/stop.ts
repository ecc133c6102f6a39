import type { Cause, StopMode } from '../messages/index.ts'

export interface Stop {
  mode: StopMode
  cause: Cause
  /** When it was asked for, by `performance.now()`. */
  at: number
}

/** The part of a scope that a wait needs. */
export interface Stoppable {
  readonly graceMs: number
  onStop(listener: (stop: Stop) => void): () => void
}
