// Which parts of a patch are undone. A part is named by its path; git's state by the path of its `.git`.

import type { Message } from '../message.ts'
import { partsOf } from '../message.ts'
import type { CallChanges, PatchPart, PathChange, Uncovered } from './patch.ts'
import { changesFile } from './patch.ts'

const MAX_UNCOVERED = 200

/** For each patch id, the paths that are undone. */
export type UndonePaths = Record<string, string[]>

export function patchesIn(messages: readonly Message[]): PatchPart[] {
  return messages.flatMap((message) => partsOf(message, 'patch'))
}

/** The patches that are still in effect, oldest first, without the parts that a final undo has taken back. */
export function appliedPatches(messages: readonly Message[]): PatchPart[] {
  return patchesIn(messages).flatMap((patch) => (patch.reverted ? [] : withoutPaths(patch, patch.undone)))
}

/** The paths of all that a patch can take back. */
export function pathsOf({ changes, outside = [], git = [], onRequest }: CallChanges): string[] {
  return [...changes, ...outside, ...git, ...(onRequest?.changes ?? [])].map(({ path }) => path)
}

export function withoutPaths(patch: PatchPart, paths: readonly string[] = []): PatchPart {
  if (paths.length === 0) return patch
  const gone = new Set(paths)
  return withOnly(patch, (path) => !gone.has(path))
}

export function withOnly<Patch extends CallChanges>(patch: Patch, isWanted: (path: string) => boolean): Patch {
  const only = <T extends { path: string }>(items: T[]): T[] => items.filter(({ path }) => isWanted(path))
  const { changes, outside, git, onRequest } = patch
  return {
    ...patch,
    changes: only(changes),
    ...(outside && { outside: only(outside) }),
    ...(git && { git: only(git) }),
    ...(onRequest && { onRequest: { ...onRequest, changes: only(onRequest.changes) } }),
  }
}

/** The patch with `paths` marked as undone, or with `undone` false, as in effect again. */
export function markPaths(patch: PatchPart, paths: readonly string[], undone: boolean): PatchPart {
  const { reverted, undone: before, ...rest } = patch
  const all = pathsOf(patch)
  const marked = new Set(reverted ? all : before)
  for (const path of paths) marked[undone ? 'add' : 'delete'](path)
  const after = all.filter((path) => marked.has(path))
  if (after.length === 0) return rest
  return after.length === all.length ? { ...rest, reverted: true } : { ...rest, undone: after }
}

/** What the calls in `messages` changed that no undo can take back, each thing once. */
export function uncoveredIn(messages: readonly Message[]): Uncovered[] {
  const message = 'A call ignored its stop. What it changed after it was abandoned is not recorded.'
  const all = patchesIn(messages).flatMap(({ uncovered, incomplete }): Uncovered[] =>
    incomplete ? [...uncovered, { reason: 'abandoned', message }] : uncovered,
  )
  return [...new Map(all.map((item) => [`${item.path} ${item.message}`, item])).values()]
}

/**
 * Shortens a long list to the first items of each reason, and one item that counts the rest. Each reason has its own
 * limit, so that a crowd of unreadable files cannot hide a push.
 */
export function firstUncovered(all: Uncovered[]): Uncovered[] {
  if (all.length <= MAX_UNCOVERED) return all
  return [...new Set(all.map(({ reason }) => reason))].flatMap((reason) => {
    const items = all.filter((item) => item.reason === reason)
    const rest = items.slice(MAX_UNCOVERED)
    if (rest.length <= 1) return items
    // An item without a path is about a whole call, or is itself the count of a shortened list.
    const message = rest.every(({ path }) => path !== undefined)
      ? `Changes to ${rest.length} more paths cannot be undone.`
      : `At least ${rest.length} more changes cannot be undone.`
    return [...items.slice(0, MAX_UNCOVERED), { reason, message }]
  })
}

/**
 * Whether anything of a patch stays. In a patch that is partly undone, a folder alone does not count, since it stays
 * only because someone else's file is in it.
 */
export function hasChangesInEffect(patch: PatchPart): boolean {
  if (patch.uncovered.length > 0 || patch.incomplete) return true
  const rest = withoutPaths(patch, patch.undone)
  return (
    !patch.reverted && (Boolean(rest.git?.length) || agentsChanges(rest).some(patch.undone ? changesFile : () => true))
  )
}

/** The changes to files that the agent's calls and commands made, wherever and whenever. */
export function agentsChanges({ changes, outside = [], onRequest }: PatchPart): PathChange[] {
  return [...changes, ...outside, ...(onRequest?.writer === 'background' ? onRequest.changes : [])]
}
