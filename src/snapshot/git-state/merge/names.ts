// Each merge in this folder moves what is there `now` from the state `from` to the state `to`, and leaves alone
// whatever is in neither state. Doing so twice changes nothing more.
import { ancestorsOf } from '../../paths.ts'
import { same } from '../state/compare.ts'

/** Merges values that are named by paths, such as refs or files. `kept` names those that could not be moved. */
export function mergeNamed<T>(
  now: Record<string, T>,
  from: Record<string, T>,
  to: Record<string, T>,
  names: readonly string[],
): { merged: Record<string, T>; kept: string[] } {
  const merged = { ...now }
  const pending = names.filter((name) => !same(now[name], to[name]))
  const kept = new Set(pending.filter((name) => !same(now[name], from[name])))
  const movable = pending.filter((name) => !kept.has(name))
  for (const name of movable) if (to[name] === undefined) delete merged[name]
  // A name cannot be both a file and a folder.
  const folders = new Set(Object.keys(merged).flatMap(ancestorsOf))
  for (const name of movable) {
    const value = to[name]
    if (value === undefined) continue
    if (folders.has(name) || ancestorsOf(name).some((parent) => Object.hasOwn(merged, parent))) kept.add(name)
    else merged[name] = value
  }
  return { merged, kept: [...kept] }
}
