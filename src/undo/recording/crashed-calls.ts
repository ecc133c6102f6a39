import type { AgentEvent, CallChanges, PatchPart } from '../../messages/index.ts'
import { foldEvent, isEmpty, newId, pathsOf, snapshotFailed, throwIfLinkDown, withOnly } from '../../messages/index.ts'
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
  // The empty path is the worktree itself.
  if (crashed[0] && tracker.undo && (await operations.absent(['']).catch(() => [])).length > 0) return undefined

  const calls = [...new Set([...(log?.calls ?? []), ...crashed.flatMap(({ calls }) => calls)])]
  const read = async (): Promise<Partial<LogReading>> =>
    log ? operations.readLog(log.position, '', baselines) : { patches: [await operations.endCalls(baselines, '')] }
  const {
    patches = [],
    unfinished = [],
    next,
  } = await read().catch(
    (error: unknown): Partial<LogReading> => throwIfLinkDown(error) ?? { patches: [snapshotFailed(error)] },
  )
  const found: CallChanges[] =
    patches.length === 0 && calls.length > 0 ? [{ how: 'logged', changes: [], uncovered: [] }] : patches
  // A far side knows whether it saw the calls end, and marks what it did not see.
  const parts = found.flatMap((changes) =>
    isEmpty(changes) ? [] : partsAfterCrash(changes, calls, new Set(unfinished), tracker.far !== undefined),
  )

  const messages = await new MessageReader(lease.store, lease.sessionId).reaching(messageId)
  // Background commands may have written after later steps had begun, and patches must stay in order.
  const holder = (log && messages.findLast(({ role }) => role === 'assistant')?.id) ?? messageId
  const emit = (event: AgentEvent): void => lease.log(event, foldEvent(messages, event))
  for (const part of parts) emit({ type: 'part', runId: lease.record.turn?.runId ?? '', messageId: holder, part })
  lease.edit(({ baselines: _, ...record }) => (log ? withFollowUp(record, log.position.id, undefined) : record))
  await lease.flush()
  tracker.far?.forget(baselines)
  if (next) await operations.trimLog(next).catch(() => {})
  return holder
}

/** The parts for changes that were found after a crash. `isMarked` says that what is `uncertain` is marked already. */
export function partsAfterCrash(
  changes: CallChanges,
  calls: string[],
  unfinished: ReadonlySet<string>,
  isMarked = false,
): PatchPart[] {
  const isExact = changes.how === 'logged' || isMarked
  const patches: CallChanges[] = isExact ? withDoubts(changes, unfinished) : [{ ...changes, uncertain: true }]
  return patches.map((patch) => ({ id: newId('prt'), type: 'patch', calls, ...patch }))
}

/** Moves the paths whose end the write log did not see into a patch of their own, which is `uncertain`. */
export function withDoubts(patch: CallChanges, unfinished: ReadonlySet<string>): CallChanges[] {
  if (patch.how !== 'logged' || !pathsOf(patch).some((path) => unfinished.has(path))) return [patch]
  const guessed = withOnly(patch, (path) => unfinished.has(path))
  return [withOnly(patch, (path) => !unfinished.has(path)), { ...guessed, uncovered: [], uncertain: true }]
}

function cutOffLogOf({ followUps = {} }: SessionRecord): CutOffLog | undefined {
  return Object.values(followUps).find((followUp) => followUp.kind === 'log')
}
