import { ScopeKey } from './key.ts'
import type { Scope } from './scope.ts'

/** The run and the session that a piece of work belongs to. */
export interface Ownership {
  /** The id of the outermost run. `run` is that run's scope. */
  runId: string
  run: Scope
  /** The runs and phases that the work is inside. Forcing any of them ends all that was started under it. */
  starters: readonly Scope[]
  /** Owns what outlives a call, such as a background command: the session's scope, or without one the run's. */
  owner: Scope
}

export const OWNERSHIP = new ScopeKey<Ownership>()

export function addStarter(scope: Scope): void {
  const ownership = OWNERSHIP.get(scope)
  if (ownership) OWNERSHIP.set(scope, { ...ownership, starters: [...ownership.starters, scope] })
}
