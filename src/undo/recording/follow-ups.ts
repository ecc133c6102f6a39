// What is found after a turn has ended: the later writes of its background commands, and what its sweep saw beyond the
// log. Either may be a person's work, so it goes into a patch that is taken back only on request.

import type { CallChanges, Message, PatchPart, Uncovered } from '../../messages/index.ts'
import {
  changesFile,
  foldEvent,
  patchesIn,
  pathsOf,
  snapshotFailed,
  throwIfLinkDown,
  turnAround,
} from '../../messages/index.ts'
import type { FollowUp, Lease, SessionRecord } from '../../record/index.ts'
import { MessageReader } from '../../record/index.ts'
import type { UndoOperations } from '../../snapshot/index.ts'

/** What a follow-up has found so far. */
export interface Findings {
  /** Absent if no message is left that could hold the patches. */
  messageId: string | undefined
  parts: PatchPart[]
  /** What is still to be followed. */
  next: FollowUp | undefined
  /** Frees what the findings were made from. Call it once they are stored. */
  free(): Promise<void>
}

/** The follow-ups of turns that have ended. A plain `log` belongs to a turn that is running, or that a crash cut off. */
export function dueFollowUps({ followUps = {} }: SessionRecord): [string, FollowUp][] {
  return Object.entries(followUps).filter(([, { kind }]) => kind !== 'log')
}

export function withFollowUp(record: SessionRecord, id: string, followUp: FollowUp | undefined): SessionRecord {
  const { followUps: { [id]: _, ...others } = {}, ...rest } = record
  const followUps = { ...others, ...(followUp && { [id]: followUp }) }
  return Object.keys(followUps).length > 0 ? { ...rest, followUps } : rest
}

/** It changes nothing, and finds the same again until its findings are stored. So a preview needs no lease. */
export async function findingsOf(
  id: string,
  followUp: FollowUp,
  messages: readonly Message[],
  operations: UndoOperations,
): Promise<Findings> {
  // An undo of the conversation may have deleted the turn.
  const holder =
    messages.find((message) => message.id === followUp.messageId) ??
    messages.findLast(({ role }) => role === 'assistant')
  const messageId = holder?.id
  const partsOf = (name: string, patches: CallChanges[]): PatchPart[] =>
    patches.map((patch, at) => ({ id: `prt_${name}_${at}`, type: 'patch', calls: [], ...patch }))
  if (followUp.kind === 'sweep') {
    const found = await operations.endSweep(id, followUp.endedAt ?? Date.now()).catch(throwIfLinkDown)
    const patches = found && messageId ? beyondLog(found, turnAround(messages, messageId), followUp.touched) : []
    return { messageId, parts: partsOf(id, patches), next: undefined, free: () => operations.dropSweep(id) }
  }
  const { position, runId } = followUp
  const name = `${id}_${position.segment}`
  try {
    const isRunning = (await operations.runsWithCommands([runId])).length > 0
    const { patches, next } = await operations.readLog(position, '')
    return {
      messageId,
      parts: partsOf(name, patches.map(asLate)),
      next: isRunning ? { ...followUp, position: next } : undefined,
      free: () => operations.trimLog(next),
    }
  } catch (error) {
    throwIfLinkDown(error)
    return { messageId, parts: partsOf(name, [snapshotFailed(error)]), next: undefined, free: async () => {} }
  }
}

/** The messages as they will be once the follow-ups are collected. */
export async function withFindings(
  record: SessionRecord,
  stored: Message[],
  operations: () => UndoOperations,
): Promise<Message[]> {
  const messages = [...stored]
  for (const [id, followUp] of dueFollowUps(record)) {
    const { messageId = '', parts } = await findingsOf(id, followUp, messages, operations())
    for (const part of parts) foldEvent(messages, { type: 'part', runId: '', messageId, part })
  }
  return messages
}

/** Stores what the follow-ups have found. */
export async function collectFollowUps(lease: Lease, operations: () => UndoOperations): Promise<void> {
  for (const [id, followUp] of dueFollowUps(lease.record)) {
    const messages = await new MessageReader(lease.store, lease.sessionId).reaching(followUp.messageId)
    const { messageId = '', parts, next, free } = await findingsOf(id, followUp, messages, operations())
    for (const part of parts) {
      const event = { type: 'part', runId: '', messageId, part } as const
      lease.log(event, foldEvent(messages, event))
    }
    lease.edit((record) => withFollowUp(record, id, next))
    await lease.flush()
    await free().catch(() => {})
  }
}

function asLate({ changes, outside = [], git = [], uncovered, databases }: CallChanges): CallChanges {
  const repositories = git.map(({ path }): Uncovered => {
    const message = `A background command changed git's state in ${path} after its turn, and that cannot be undone.`
    return { path, reason: 'git', message }
  })
  return {
    changes: [],
    uncovered: [...uncovered, ...repositories],
    onRequest: { writer: 'background', changes: [...changes, ...outside] },
    ...(databases && { databases }),
  }
}

/** What a sweep found, without what the patches of its turn account for. */
function beyondLog(
  { changes, uncovered, git = [] }: CallChanges,
  turn: readonly Message[],
  touched: readonly string[] = [],
): CallChanges[] {
  if (changes.length + uncovered.length + git.length === 0) return []
  const patches = patchesIn(turn)
  const known = new Set([
    ...patches.flatMap(pathsOf),
    ...patches.flatMap(({ uncovered }) => uncovered.flatMap(({ path }) => path ?? [])),
  ])
  const rest = changes.filter(({ path }) => !known.has(path))
  const holdsKnown = (folder: string): boolean => [...known].some((path) => path.startsWith(`${folder}/`))
  // Of a folder such as `node_modules`, a sweep sees only that its times have changed.
  const unsaved = [...uncovered, ...git].flatMap(({ path }) =>
    path && !known.has(path) && !touched.includes(path) && !holdsKnown(path) ? path : [],
  )
  if (!rest.some(changesFile) && unsaved.length === 0) return []
  return [
    { changes: [], uncovered: [], onRequest: { writer: 'unknown', changes: rest, unsaved: [...new Set(unsaved)] } },
  ]
}
