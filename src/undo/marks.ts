// A fork shares patches with its original. Each tells the others what it undoes and redoes, so that all agree with the disk.
import type { BelayError, Message, Part, UndonePaths } from '../messages/index.ts'
import { markPaths, patchesIn, withOnly } from '../messages/index.ts'
import type { Lease, PatchMark, SessionRecord, SessionStore } from '../record/index.ts'
import { changedPaths } from './changed-paths.ts'
import type { Summaries } from './summary.ts'
import { rewriteMessages } from './summary.ts'

/** Adds marks to the record of each session that shares patches with this one. That needs none of their leases. */
export async function tellRelatives(lease: Lease, before: UndonePaths, after: UndonePaths): Promise<void> {
  const marks = marksBetween(before, after)
  if (marks.length === 0) return
  await updateRecords(lease.store, lease.record.relatives ?? [], (record) => withMarks(record, marks))
}

/** Makes a new fork known to the sessions that it shares patches with. */
export function addRelative(store: SessionStore, sessionIds: readonly string[], forkId: string): Promise<void> {
  return updateRecords(store, sessionIds, (record) => ({ ...record, relatives: [...(record.relatives ?? []), forkId] }))
}

/** The marks that lead from one state of what is undone to another: first what is newly undone, then what is redone. */
export function marksBetween(before: UndonePaths, after: UndonePaths): PatchMark[] {
  const onlyIn = (one: UndonePaths, other: UndonePaths, undone: boolean): PatchMark[] =>
    Object.entries(one).flatMap(([patchId, all]) => {
      const others = new Set(other[patchId])
      const paths = all.filter((path) => !others.has(path))
      return paths.length > 0 ? { patchId, paths, undone } : []
    })
  return [...onlyIn(after, before, true), ...onlyIn(before, after, false)]
}

export function withMarks(record: SessionRecord, marks: readonly PatchMark[]): SessionRecord {
  return marks.length > 0 ? { ...record, marks: [...(record.marks ?? []), ...marks] } : record
}

/** The messages with the marks written on their patches. Those that have none of the patches are the same objects. */
export function marked(messages: readonly Message[], marks: readonly PatchMark[]): Message[] {
  const ids = new Set(marks.map(({ patchId }) => patchId))
  const mark = (part: Part): Part =>
    part.type === 'patch'
      ? marks.reduce(
          (patch, { patchId, paths, undone }) => (patchId === patch.id ? markPaths(patch, paths, undone) : patch),
          part,
        )
      : part
  return messages.map((message) =>
    message.parts.some(({ id }) => ids.has(id)) ? { ...message, parts: message.parts.map(mark) } : message,
  )
}

/** Writes the marks that wait in the record on the session's patches. */
export async function writeMarks(lease: Lease, summaries: Summaries): Promise<void> {
  const { marks = [], undoneToTell, redoneToTell } = lease.record
  if (marks.length === 0) return
  const messages = await lease.store.messages(lease.sessionId)
  const [undone, redone] = [new Set(undoneToTell), new Set(redoneToTell)]
  for (const mark of marks) {
    const [news, opposite] = mark.undone ? [undone, redone] : [redone, undone]
    // An undo and a redo cancel out if the model has been told of neither.
    for (const path of pathsMarked(messages, [mark])) if (!opposite.delete(path)) news.add(path)
  }
  const toTell = {
    ...(undone.size > 0 && { undoneToTell: [...undone] }),
    ...(redone.size > 0 && { redoneToTell: [...redone] }),
  }
  await rewriteMessages(lease, messages, marked(messages, marks), summaries, (stored) => {
    const { marks: all = [], undoneToTell: _, redoneToTell: __, ...record } = stored
    return withMarks({ ...record, ...toTell }, all.slice(marks.length))
  })
}

/** The paths that `marks` are about, of the patches that are in `messages`. */
export function pathsMarked(messages: readonly Message[], marks: readonly PatchMark[]): string[] {
  const chosen = new Map(marks.map(({ patchId, paths }) => [patchId, new Set(paths)]))
  const patches = patchesIn(messages).filter(({ id }) => chosen.has(id))
  return changedPaths(patches.map((patch) => withOnly(patch, (path) => chosen.get(patch.id)?.has(path) === true)))
}

/** Changes the record of each of the sessions, apart from those that have been deleted. */
export async function updateRecords(
  store: SessionStore,
  ids: readonly string[],
  change: (record: SessionRecord) => SessionRecord,
): Promise<void> {
  for (const id of ids) {
    await store
      .update(id, (record) => ({ record: change(record) }))
      .catch((error: BelayError) => {
        if (error.code !== 'session-not-found') throw error
      })
  }
}
