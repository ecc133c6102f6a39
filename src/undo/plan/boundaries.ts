// Files and conversation are undone from separate points. A `RevertMark` holds both.
import type { Message, RevertMark, UndonePaths } from '../../messages/index.ts'
import { appliedPatches, boundaryOf, pathsOf, splitAt, withoutPaths } from '../../messages/index.ts'
import type { SessionRecord } from '../../record/index.ts'

export type Point = Pick<RevertMark, 'messageId' | 'partId'>

export interface Boundaries {
  files?: Point | undefined
  conversation?: Point | undefined
  /** Set where `files` is the boundary of some paths alone. */
  someFiles?: RevertMark['someFiles']
}

export function boundariesOf(mark: RevertMark | undefined): Boundaries {
  if (!mark) return {}
  const point = { messageId: mark.messageId, ...(mark.partId && { partId: mark.partId }) }
  const { someFiles } = mark
  if (mark.only === 'files') return { files: point, someFiles }
  return { conversation: point, files: mark.only ? mark.files : point, someFiles }
}

export function markOf({ files, conversation, someFiles }: Boundaries): RevertMark | undefined {
  const some = someFiles && { someFiles }
  if (!conversation) return files && { ...files, only: 'files', ...some }
  if (isSamePoint(files, conversation)) return { ...conversation, ...some }
  return { ...conversation, only: 'conversation', ...(files && { files }), ...some }
}

/** The boundaries once some paths alone are undone from `point`. */
export function withSomeFiles(boundaries: Boundaries, point: Point | undefined): Boundaries {
  const allFrom = allFilesFrom(boundaries)
  return { conversation: boundaries.conversation, files: point, someFiles: { ...(allFrom && { allFrom }) } }
}

export function allFilesFrom({ files, someFiles }: Boundaries): Point | undefined {
  return someFiles ? someFiles.allFrom : files
}

export function isSamePoint(a: Point | undefined, b: Point | undefined): boolean {
  return a?.messageId === b?.messageId && a?.partId === b?.partId
}

/** Where a revert that is aimed at a message or a part begins. */
export function pointAt(messages: readonly Message[], { messageId, partId }: Point): Point {
  // The first turn's changes outlive an undo of its conversation, in a message of their own.
  const holder = messages.find((message) =>
    message.parts.some((part) => 'movedFrom' in part && part.movedFrom === messageId),
  )
  const isGone = holder && !messages.some(({ id }) => id === messageId)
  return boundaryOf(messages, { messageId: isGone ? holder.id : messageId, partId })
}

/** The messages, and parts of one, from a point on. */
export function messagesFrom(messages: readonly Message[], point: Point | undefined): Message[] {
  return point ? splitAt(messages, point).undone : []
}

export function earliest(messages: readonly Message[], points: readonly (Point | undefined)[]): Point | undefined {
  const partsFrom = (point: Point): number => messagesFrom(messages, point).flatMap(({ parts }) => parts).length
  return points.filter((point) => point !== undefined).sort((a, b) => partsFrom(b) - partsFrom(a))[0]
}

/** What the pending revert has taken back. Format 1 stored only its boundary. */
export function pendingPaths(
  { info: { revert }, pendingUndo }: SessionRecord,
  messages: readonly Message[],
): UndonePaths {
  if (pendingUndo || !revert) return pendingUndo?.undone ?? {}
  const patches = appliedPatches(messagesFrom(messages, boundariesOf(revert).files))
  return Object.fromEntries(patches.map((patch) => [patch.id, pathsOf(withoutPaths(patch, revert.skipped))]))
}
