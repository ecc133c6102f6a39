import type { FileDiff, Message, PatchPart } from '../messages/index.ts'
import { appliedPatches, beginsTurn, NO_CHANGES, partsOf, turnAround } from '../messages/index.ts'
import type { Lease, SessionRecord } from '../record/index.ts'
import { LeasedStore } from '../record/index.ts'
import { warn } from '../scope/index.ts'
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

/** How a session's turns get their diffs. Without a tracker, they get none. */
export interface Summaries {
  tracker: SnapshotTracker | undefined
  storeSummary: SummaryService['summarize']
}

/** The prompts of the turns whose patches differ between two versions of a conversation. */
export function turnsWithOtherPatches(before: readonly Message[], after: readonly Message[]): string[] {
  const patchesByTurn = (messages: readonly Message[]): Map<string, PatchPart[]> => {
    const turns = new Map<string, PatchPart[]>()
    let patches: PatchPart[] = []
    for (const message of messages) {
      if (beginsTurn(message)) {
        patches = []
        turns.set(message.id, patches)
      }
      patches.push(...partsOf(message, 'patch'))
    }
    return turns
  }
  const old = patchesByTurn(before)
  const isSame = (a: PatchPart[], b: PatchPart[] = []): boolean =>
    a.length === b.length && a.every((patch, at) => patch === b[at])
  return [...patchesByTurn(after)].flatMap(([id, patches]) => (isSame(patches, old.get(id)) ? [] : id))
}

/** Removes the diffs of the given turns. `session.diff` works a turn's diffs out afresh if it has none. */
export function withoutSummaries(messages: readonly Message[], turns: readonly string[]): Message[] {
  return messages.map((message) => {
    const { summary, ...rest } = message
    return summary && turns.includes(message.id) ? rest : message
  })
}

/** Stores a changed conversation and its record in one write, and then the new diffs of the turns whose patches changed. */
export async function rewriteMessages(
  lease: Lease,
  before: readonly Message[],
  changed: readonly Message[],
  { tracker, storeSummary }: Summaries,
  edit: (record: SessionRecord) => SessionRecord,
): Promise<void> {
  const turns = turnsWithOtherPatches(before, changed)
  const after = withoutSummaries(changed, turns)
  const [old, kept] = [new Set(before), new Set(after.map(({ id }) => id))]
  const messages = after.filter((message) => !old.has(message))
  lease.resetLog()
  await lease.flush((record) => ({
    record: edit(record),
    messages,
    remove: before.flatMap(({ id }) => (kept.has(id) ? [] : id)),
  }))
  if (!tracker || turns.length === 0) return
  const { summary } = lease.record.info
  for (const messageId of turns) {
    const input = { sessionId: lease.sessionId, messageId, store: new LeasedStore(lease), snapshot: tracker }
    await storeSummary(input).catch((error: unknown) => warn('Summarising a turn', error))
  }
  // Summarising a turn zeroes the summary of the pending revert, which still holds.
  lease.edit((record) => ({ ...record, info: { ...record.info, summary } }))
  lease.resetLog()
  await lease.flush()
}
