// Cutting an irreversible call off leaves nobody knowing whether it happened, so a sibling's failure lets it finish.
import type { Cause } from '../messages/index.ts'
import type { Scope } from '../scope/index.ts'

/** The irreversible calls that are running at any depth under each scope. */
const running = new WeakMap<Scope, Set<Promise<unknown>>>()

export function markIrreversible<T>(scope: Scope, call: Promise<T>): Promise<T> {
  const sets: Set<Promise<unknown>>[] = []
  const ended = call.finally(() => sets.forEach((set) => void set.delete(ended)))
  for (let around: Scope | undefined = scope; around; around = around.parent) {
    const set = running.get(around) ?? new Set()
    running.set(around, set.add(ended))
    sets.push(set)
  }
  return ended
}

/** Forces a call's scope. If its sub-agent is in an irreversible call, nothing more starts, and that call ends first. */
export function forceAfterIrreversible(scope: Scope, cause: Cause): void {
  const calls = [...(running.get(scope) ?? [])]
  scope.stop(calls.length > 0 ? 'graceful' : 'force', cause)
  if (calls.length > 0) void Promise.allSettled(calls).then(() => scope.stop('force', cause))
}
