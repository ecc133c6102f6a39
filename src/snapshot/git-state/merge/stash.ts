import { same } from '../state/compare.ts'
import { stashCommitOf } from '../state/state.ts'

/** Removes the entries that only `from` has, and puts those that only `to` has after their older neighbours. */
export function mergeStash(now: readonly string[], from: readonly string[], to: readonly string[]): string[] {
  if (same(from, to)) return [...now]
  // A bare id that either side knows is what a crash leaves between writing the reflog and the ref.
  const known = new Set([...from, ...to].map(stashCommitOf))
  const logged = now.filter((entry) => isLogged(entry) || !known.has(entry))
  if (same(logged, from.filter(isLogged)) || same(logged, to.filter(isLogged))) return [...to]
  const merged = logged.filter((entry) => to.includes(entry) || !from.includes(entry))
  let position = 0
  for (const entry of to.filter(isLogged)) {
    if (merged.includes(entry)) position = merged.indexOf(entry) + 1
    else if (!from.includes(entry)) merged.splice(position++, 0, entry)
  }
  return merged
}

export function isLogged(entry: string): boolean {
  return entry.includes(' ')
}
