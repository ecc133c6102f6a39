import type { Message, PatchPart } from '../messages/index.ts'
import { beginsTurn, NO_CHANGES, partsOf, turnAround } from '../messages/index.ts'
import type { Lease, SessionRecord } from '../record/index.ts'
import { LeasedStore, MessageReader } from '../record/index.ts'
import { warn } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { netSummary } from './diffs.ts'
import type { SummaryService } from './ports.ts'

/** Zeroes the session's summary, and with a tracker, stores a turn's diffs on its prompt. */
export const storeTurnSummary: SummaryService['summarize'] = async ({ sessionId, messageId, store, snapshot }) => {
  await store.update(sessionId, (record) => ({
    record: { ...record, info: { ...record.info, summary: NO_CHANGES } },
  }))
  if (!snapshot) return
  const [prompt, ...steps] = await new MessageReader(store, sessionId).turn(messageId)
  if (!prompt) return
  const summary = await netSummary([prompt, ...steps], snapshot)
  await store.update(sessionId, (record) => ({ record, messages: [{ ...prompt, summary }] }))
}

/** How a session's turns get their diffs. Without a tracker, they get none. */
export interface Summaries {
  tracker: SnapshotTracker | undefined
  /** Replaces the built-in way, which reads the conversation only once. */
  storeSummary?: SummaryService['summarize'] | undefined
}

/** The prompts of the turns whose patches differ between two versions of a conversation. */
function turnsWithOtherPatches(before: readonly Message[], after: readonly Message[]): string[] {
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

/** `after`, with new diffs on each turn whose patches differ from `before`. Without a tracker, those turns have none. */
export async function withFreshSummaries(
  before: readonly Message[],
  after: readonly Message[],
  tracker: SnapshotTracker | undefined,
): Promise<Message[]> {
  const summaries = new Map<string, Message['summary']>()
  for (const id of turnsWithOtherPatches(before, after)) {
    const summary =
      tracker &&
      (await netSummary(turnAround(after, id), tracker).catch((error: unknown) => warn('Summarising a turn', error)))
    summaries.set(id, summary || undefined)
  }
  return after.map((message) => {
    if (!summaries.has(message.id)) return message
    const { summary: _, ...rest } = message
    const summary = summaries.get(message.id)
    return summary ? { ...rest, summary } : rest
  })
}

/** Stores a changed conversation and its record in one write, with new diffs for the turns whose patches changed. */
export async function rewriteMessages(
  lease: Lease,
  before: readonly Message[],
  changed: readonly Message[],
  { tracker, storeSummary }: Summaries,
  edit: (record: SessionRecord) => SessionRecord,
): Promise<void> {
  const after = await withFreshSummaries(before, changed, storeSummary ? undefined : tracker)
  const [old, kept] = [new Set(before), new Set(after.map(({ id }) => id))]
  const messages = after.filter((message) => !old.has(message))
  lease.resetLog()
  await lease.flush((record) => ({
    record: edit(record),
    messages,
    remove: before.flatMap(({ id }) => (kept.has(id) ? [] : id)),
  }))
  if (!tracker || !storeSummary) return
  const { summary } = lease.record.info
  for (const messageId of turnsWithOtherPatches(before, changed)) {
    const input = { sessionId: lease.sessionId, messageId, store: new LeasedStore(lease), snapshot: tracker }
    await storeSummary(input).catch((error: unknown) => warn('Summarising a turn', error))
  }
  // Summarising a turn zeroes the summary of the pending revert, which still holds.
  lease.edit((record) => ({ ...record, info: { ...record.info, summary } }))
  lease.resetLog()
  await lease.flush()
}
