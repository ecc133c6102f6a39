import type { PatchPart, UndonePaths } from '../../messages/index.ts'
import { pathsOf, withoutPaths } from '../../messages/index.ts'
import type { NamedPaths } from './paths.ts'

/**
 * Tells which changes on request the names ask for. A name that also stands for one of the agent's own changes means
 * those alone, so that taking back a file or a folder never takes a person's work in it along.
 */
export function requestedBy(
  paths: NamedPaths | undefined,
  patches: readonly PatchPart[],
  pending: UndonePaths,
): (path: string) => boolean {
  if (!paths) return () => false
  const own = patches.flatMap((patch) => (patch.onRequest ? [] : pathsOf(withoutPaths(patch, pending[patch.id]))))
  const taken = new Set(own.flatMap((path) => paths.namesOf(path)))
  return (path) => [...paths.namesOf(path), ...paths.namesUnder(path)].some((name) => !taken.has(name))
}

/** The paths that only a background command changed, after its turn. */
export function onlyWrittenLate(patches: readonly PatchPart[]): Set<string> {
  const own = new Set(patches.flatMap((patch) => (patch.onRequest ? [] : pathsOf(patch))))
  const late = patches.flatMap((patch) => (patch.onRequest?.writer === 'background' ? pathsOf(patch) : []))
  return new Set(late.filter((path) => !own.has(path)))
}
