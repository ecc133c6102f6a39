import { posix } from 'node:path'
import type { PatchPart } from '../messages/index.ts'
import { agentsChanges, changesFile, netChanges } from '../messages/index.ts'

/**
 * The paths by which a report or a notice names the net change of `patches`. A folder that was made or removed is named
 * only if nothing inside it is.
 */
export function changedPaths(patches: readonly PatchPart[]): string[] {
  const net = netChanges(patches.flatMap(agentsChanges))
  const paths = net.flatMap(({ path, before, after }) =>
    before?.mode === after?.mode && before?.hash === after?.hash ? [] : path,
  )
  const all = [...paths, ...new Set(patches.flatMap(({ git = [] }) => git.map(({ path }) => path)))]
  const [parents, files] = [
    new Set(all.map((path) => posix.dirname(path))),
    new Set(net.filter(changesFile).map(({ path }) => path)),
  ]
  const modeChanges = new Set(net.flatMap(({ path, before, after }) => (before && after ? path : [])))
  return all.filter((path) => files.has(path) || modeChanges.has(path) || !parents.has(path)).sort()
}
