import { type Scope, ScopeKey } from '../scope/index.ts'

/** Whose work this is. Set by the outermost run, so its sub-agents see the same. */
export interface Ownership {
  runId: string
  run: Scope
  /** Owns what outlives a call, such as a background command: the session's scope, or without one the run's. */
  owner: Scope
}

export const OWNERSHIP = new ScopeKey<Ownership>()
