import type { AgentEvent, CallChanges, PatchPart } from '../../messages/index.ts'
import { foldEvent, isEmpty, newId, pathsOf, snapshotFailed, withOnly } from '../../messages/index.ts'
import type { FollowUp, Lease, SessionRecord } from '../../record/index.ts'
import { MessageReader } from '../../record/index.ts'
import type { LogReading, SnapshotTracker } from '../../snapshot/index.ts'
import { undoOperationsOf } from '../operations.ts'
import { withFollowUp } from './follow-ups.ts'

type CutOffLog = Extract<FollowUp, { kind: 'log' }>

/** Whether a session that nobody holds has calls whose patch was never written. */
export function hasCrashedCalls(record: SessionRecord): boolean {
  return record.baselines !== undefined || cutOffLogOf(record) !== undefined
}

/**
 * Writes the patches of the calls that a crash cut off, and returns the id of their message. What the write log recorded
 * is exact. The rest is `uncertain`, since days may have passed, and what differs now need not be the calls' doing.
 */
export async function recordCrashedCalls(lease: Lease, tracker: SnapshotTracker): Promise<string | undefined> {
  const crashed = Object.values(lease.record.baselines ?? {})
  const log = cutOffLogOf(lease.record)
  const messageId = (crashed[0] ?? log)?.messageId
  if (messageId === undefined) return undefined
  const baselines = crashed.map(({ baseline }) => baseline)
  const operations = undoOperationsOf(tracker)
  // Someone may have moved the worktree since the crash, so the baselines are kept until it is back.
  if (crashed[0] && tracker.undo && (await operations.absent(['']).catch(() => [])).length > 0) return undefined

  const calls = [...new Set([...(log?.calls ?? []), ...crashed.flatMap(({ calls }) => calls)])]
  const read = async (): Promise<Partial<LogReading>> =>
    log ? operations.readLog(log.position, '', baselines) : { patches: [await operations.endCalls(baselines, '')] }
  const {
    patches = [],
    unfinished = [],
    next,
  } = await read().catch((error: unknown): Partial<LogReading> => ({ patches: [snapshotFailed(error)] }))
  const found: CallChanges[] =
    patches.length === 0 && calls.length > 0 ? [{ how: 'logged', changes: [], uncovered: [] }] : patches
  const parts = found.flatMap((changes) =>
    isEmpty(changes) ? [] : partsAfterCrash(changes, calls, new Set(unfinished)),
  )

  const messages = await new MessageReader(lease.store, lease.sessionId).reaching(messageId)
  // Background commands may have written after later steps had begun, and patches must stay in order.
  const holder = (log && messages.findLast(({ role }) => role === 'assistant')?.id) ?? messageId
  const emit = (event: AgentEvent): void => lease.log(event, foldEvent(messages, event))
  for (const part of parts) emit({ type: 'part', runId: lease.record.turn?.runId ?? '', messageId: holder, part })
  lease.edit(({ baselines: _, ...record }) => (log ? withFollowUp(record, log.position.id, undefined) : record))
  await lease.flush()
  if (next) await operations.trimLog(next).catch(() => {})
  return holder
}

export function partsAfterCrash(changes: CallChanges, calls: string[], unfinished: ReadonlySet<string>): PatchPart[] {
  const part: PatchPart = { id: newId('prt'), type: 'patch', calls, ...changes }
  if (changes.how !== 'logged') return [{ ...part, uncertain: true }]
  if (!pathsOf(part).some((path) => unfinished.has(path))) return [part]
  const guessed = withOnly(part, (path) => unfinished.has(path))
  return [
    withOnly(part, (path) => !unfinished.has(path)),
    { ...guessed, id: newId('prt'), uncovered: [], uncertain: true },
  ]
}

function cutOffLogOf({ followUps = {} }: SessionRecord): CutOffLog | undefined {
  return Object.values(followUps).find((followUp) => followUp.kind === 'log')
}
