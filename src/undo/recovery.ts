import { existsSync } from 'node:fs'
import type { BelayError } from '../messages/index.ts'
import { diffEventFields, foldEvent } from '../messages/index.ts'
import type { Lease, SessionRecord } from '../record/index.ts'
import { awaitsWorker, MessageReader } from '../record/index.ts'
import { warn } from '../scope/index.ts'
import type { SnapshotTracker, UndoOperations } from '../snapshot/index.ts'
import { netSummary } from './diffs.ts'
import { halfDone } from './errors.ts'
import { carryOutJournal } from './journal.ts'
import { writeMarks } from './marks.ts'
import { requireTracker, undoOperationsOf } from './operations.ts'
import { recordCrashedCalls } from './recording/crashed-calls.ts'
import type { Summaries } from './summary.ts'

/** A journal that failed for another reason than a missing worktree is tried again after this long. */
const RETRY_MS = 2_000

/** Whether a session that nobody holds has undo work that is worth taking its lease for. */
export function hasUndoWork({ journal, marks, info }: SessionRecord): boolean {
  if (!journal?.failure) return journal !== undefined || marks !== undefined
  // A compensation that failed or was stopped runs again only when someone asks.
  if (journal.failure.code === 'effects-failed') return marks !== undefined
  if (journal.failure.code === 'worktree-missing' && !info.workspace)
    return info.worktree !== undefined && existsSync(info.worktree)
  return Date.now() - journal.failure.at > RETRY_MS
}

/** The record as a reader is to see it when the store takes no write, so that its journal cannot even be tried. */
export function withStuckJournal(record: SessionRecord, why: string): SessionRecord {
  return { ...record, info: { ...record.info, unfinishedUndo: { message: halfDone(record.journal, why) } } }
}

/** Finishes an undo that was interrupted, records what the calls that a crash cut off had changed, and writes marks. */
export async function recoverFiles(
  lease: Lease,
  tracker: SnapshotTracker | undefined,
  storeSummary?: Summaries['storeSummary'],
): Promise<void> {
  if (tracker || lease.record.info.worktree === undefined) {
    const operations = (): UndoOperations => undoOperationsOf(requireTracker(tracker, lease.sessionId))
    await carryOutJournal(lease, { operations, isRecovery: true }).catch(warnUnlessReported)
  }
  if (tracker) {
    const messageId = (await recordCrashedCalls(lease, tracker)) ?? lease.record.turn?.messageId
    if (messageId && !awaitsWorker(lease.record)) await summariseCrashedTurn(lease, tracker, messageId)
  }
  await writeMarks(lease, { tracker, storeSummary })
}

/** An unfinished undo needs no warning, since `info.unfinishedUndo` reports it. */
export function warnUnlessReported(error: BelayError): void {
  if (error.code !== 'undo-unfinished') warn('Finishing an undo', error)
}

/** Gives the turn that holds the message `within` the diffs that it would have got at its end. */
async function summariseCrashedTurn(lease: Lease, tracker: SnapshotTracker, within: string): Promise<void> {
  const turn = await new MessageReader(lease.store, lease.sessionId).turn(within)
  const messageId = turn[0]?.id ?? within
  const summary = await netSummary(turn, tracker).catch(() => undefined)
  if (!summary?.diffs.length) return
  const event = { type: 'session.diff', messageId, ...diffEventFields(summary) } as const
  lease.log(event, foldEvent(turn, event))
  await lease.flush()
}
