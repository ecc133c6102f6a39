import type { PatchPart, RunEvent } from '../messages/index.ts'
import { foldEvent, isEmpty, newId, snapshotFailed } from '../messages/index.ts'
import type { Lease } from '../record/index.ts'
import { warn } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { carryOutJournal } from './journal.ts'
import { kindsOf } from './kinds/index.ts'

/** Finishes an undo that a crash interrupted, and records what the calls that it cut off had changed. */
export async function recoverFiles(lease: Lease, tracker: SnapshotTracker | undefined): Promise<void> {
  if (!tracker) return
  await carryOutJournal(
    lease,
    kindsOf(() => tracker),
  ).catch((error: unknown) => warn('Finishing a revert', error))
  await recordCrashedCalls(lease, tracker)
}

/**
 * Writes one patch for the calls that a crash cut off. It is marked `uncertain`, since days may have passed, and what
 * differs now need not be their doing.
 */
async function recordCrashedCalls(lease: Lease, tracker: SnapshotTracker): Promise<void> {
  const crashed = Object.values(lease.record.baselines ?? {})
  const first = crashed[0]
  if (!first) return
  const changes = await tracker.changesSince(crashed.map(({ baseline }) => baseline)).catch(snapshotFailed)
  const calls = [...new Set(crashed.flatMap(({ calls }) => calls))]
  const part: PatchPart = { id: newId('prt'), type: 'patch', calls, ...changes, uncertain: true }
  const event: RunEvent = { type: 'part', runId: lease.record.turn?.runId ?? '', messageId: first.messageId, part }
  if (!isEmpty(changes)) lease.log(event, foldEvent(await lease.store.messages(lease.sessionId), event))
  lease.edit(({ baselines: _, ...record }) => record)
  await lease.flush()
}
