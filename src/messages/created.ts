import { appliedPatches, boundaryOf, splitAt } from './boundary.ts'
import type { Message } from './message.ts'
import type { RevertMark } from './session.ts'

/** The paths that did not exist until the calls from `target` on made them. To restore one is to delete it. */
export function createdSince(messages: readonly Message[], target: RevertMark): Set<string> {
  const { undone } = splitAt(messages, boundaryOf(messages, target))
  const changes = appliedPatches(undone).flatMap(({ changes }) => changes)
  const earliest = new Map(changes.toReversed().map(({ path, before }) => [path, before]))
  return new Set([...earliest].flatMap(([path, before]) => (before ? [] : [path])))
}
