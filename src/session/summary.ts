import type { SummaryService } from '../agent/index.ts'
import { appliedPatches, type FileDiff, type Message, NO_CHANGES, partsOf, turnAround } from '../messages/index.ts'
import type { SessionStore } from '../record/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'

/** Works out what each turn changed, and keeps that on its prompt. It publishes nothing. */
export class SessionSummaryService implements SummaryService {
  async computeDiff({
    messages,
    snapshot,
  }: {
    messages: readonly Message[]
    snapshot: SnapshotTracker
  }): Promise<FileDiff[]> {
    const first = messages.flatMap((message) => partsOf(message, 'step-start'))[0]
    const last = messages.flatMap((message) => partsOf(message, 'step-finish')).at(-1)
    return first?.snapshot && last?.snapshot ? netDiff(messages, snapshot) : []
  }

  async summarize({
    sessionId,
    messageId,
    store,
    snapshot,
  }: Parameters<SummaryService['summarize']>[0]): Promise<void> {
    await store.update(sessionId, (record) => ({
      record: { ...record, info: { ...record.info, summary: NO_CHANGES } },
    }))
    if (!snapshot) return
    const [prompt, ...steps] = turnAround(await store.messages(sessionId), messageId)
    if (!prompt) return
    // Not computeDiff: a worktree that is too large for snapshots still has the patches of its edits.
    const diffs = await netDiff([prompt, ...steps], snapshot)
    await store.update(sessionId, (record) => ({ record, messages: [{ ...prompt, summary: { diffs } }] }))
  }

  async diff({
    sessionId,
    store,
    messageId,
  }: {
    sessionId: string
    store: SessionStore
    messageId?: string
  }): Promise<FileDiff[]> {
    if (messageId === undefined) return []
    return turnAround(await store.messages(sessionId), messageId)[0]?.summary?.diffs ?? []
  }
}

export async function netDiff(messages: readonly Message[], tracker: SnapshotTracker): Promise<FileDiff[]> {
  const patches = appliedPatches(messages).map(({ changes }) => changes)
  return patches.length > 0 ? tracker.diffChanges(patches) : []
}
