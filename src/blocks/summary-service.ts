import { type FileDiff, type Message, partsOf } from '../messages/index.ts'
import { MessageReader, type SessionStore } from '../record/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import type { SummaryService } from '../undo/index.ts'
import { netDiff, storeTurnSummary } from '../undo/index.ts'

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

  summarize(input: Parameters<SummaryService['summarize']>[0]): Promise<void> {
    return storeTurnSummary(input)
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
    return (await new MessageReader(store, sessionId).turn(messageId))[0]?.summary?.diffs ?? []
  }
}
