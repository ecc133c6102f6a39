import type { FileDiff, Message } from '../messages/index.ts'
import { appliedPatches, NO_CHANGES, turnAround } from '../messages/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import type { SummaryService } from './ports.ts'

/** The net effect on each file of the patches in `messages` that have not been undone. */
export async function netDiff(messages: readonly Message[], tracker: SnapshotTracker): Promise<FileDiff[]> {
  const patches = appliedPatches(messages).map(({ changes }) => changes)
  return patches.length > 0 ? tracker.diffChanges(patches) : []
}

/** Zeroes the session's summary, and with a tracker, stores a turn's diffs on its prompt. */
export const storeTurnSummary: SummaryService['summarize'] = async ({ sessionId, messageId, store, snapshot }) => {
  await store.update(sessionId, (record) => ({
    record: { ...record, info: { ...record.info, summary: NO_CHANGES } },
  }))
  if (!snapshot) return
  const [prompt, ...steps] = turnAround(await store.messages(sessionId), messageId)
  if (!prompt) return
  const diffs = await netDiff([prompt, ...steps], snapshot)
  await store.update(sessionId, (record) => ({ record, messages: [{ ...prompt, summary: { diffs } }] }))
}
