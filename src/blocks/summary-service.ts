import { type FileDiff, type Message, partsOf } from '../messages/index.ts'
import { MessageReader } from '../record/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import type { SummaryService } from '../undo/index.ts'
import { netDiff, storeTurnSummary, turnDiff } from '../undo/index.ts'
import type { SessionSnapshotService } from './session-snapshots.ts'

/** Works out what each turn changed, and keeps that on its prompt. It publishes nothing. */
export class SessionSummaryService implements SummaryService {
  /** Each session's tracker, from which `diff` reads what a stored summary leaves out. */
  readonly #trackerOf: (sessionId: string) => SnapshotTracker | undefined

  constructor({ snapshots }: { snapshots?: Pick<SessionSnapshotService, 'tracker'> } = {}) {
    this.#trackerOf = (sessionId) => snapshots?.tracker(sessionId)
  }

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

  /** Without `snapshots`, it gives a large turn's diffs as they are stored, with what is left out marked. */
  async diff({ sessionId, store, messageId, ...options }: Parameters<SummaryService['diff']>[0]): Promise<FileDiff[]> {
    if (messageId === undefined) return []
    const turn = await new MessageReader(store, sessionId).turn(messageId)
    return turn[0]?.summary?.diffs.length ? turnDiff(turn, this.#trackerOf(sessionId), options) : []
  }
}
