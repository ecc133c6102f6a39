import {
  appliedPatches,
  BelayError,
  type Message,
  NO_CHANGES,
  type Part,
  type PathChange,
  type RevertMark,
  type SessionInfo,
  splitAt,
  syntheticMessage,
} from '../messages/index.ts'
import type { Change, Lease } from '../record/index.ts'
import { LeasedStore } from '../record/index.ts'
import { warn } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import type { SummaryService } from './ports.ts'

const MAX_NAMED_FILES = 50

/** Makes a pending revert final: the undone messages are deleted, and there is no more unrevert. */
export async function finalizeRevert(
  lease: Lease,
  snapshot: SnapshotTracker | undefined,
  storeSummary: SummaryService['summarize'],
): Promise<void> {
  const { sessionId } = lease
  const { revert } = lease.record.info
  if (!revert) return
  const store = new LeasedStore(lease)
  const change = cleanupOf(await store.messages(sessionId), revert)
  lease.resetLog()
  await lease.flush(({ reverts: _, info: { revert: __, ...info }, ...record }) => ({
    ...change,
    record: { ...record, info: { ...info, summary: NO_CHANGES } },
  }))
  // The summary of a turn that lost calls or gained patches is out of date.
  const changed = revert.only === 'files' || !(revert.partId || revert.only) ? undefined : change.messages?.[0]
  if (!changed) return
  await storeSummary({ sessionId, messageId: changed.id, store, snapshot }).catch((error: unknown) =>
    warn('Summarising a turn', error),
  )
  lease.resetLog()
}

/** The changes to the stored messages that make a revert final. */
function cleanupOf(messages: readonly Message[], mark: RevertMark): Pick<Change, 'messages' | 'remove'> {
  const { kept, undone } = splitAt(messages, mark)
  const patches = appliedPatches(undone)
  if (mark.only === 'files') {
    const isUndone = (part: Part): boolean => patches.some(({ id }) => id === part.id)
    const isSkipped = ({ path }: PathChange): boolean => mark.skipped?.includes(path) === true
    const settle = (part: Part): Part => {
      if (part.type !== 'patch' || !isUndone(part)) return part
      return part.changes.some(isSkipped)
        ? { ...part, changes: part.changes.filter(isSkipped) }
        : { ...part, reverted: true }
    }
    const marked = messages.flatMap((message) =>
      message.parts.some(isUndone) ? { ...message, parts: message.parts.map(settle) } : [],
    )
    const paths = patches
      .flatMap(({ changes }) => changes)
      .flatMap((change) => (!isSkipped(change) && (change.before?.hash || change.after?.hash) ? change.path : []))
    return { messages: paths.length > 0 ? [...marked, syntheticMessage(notice([...new Set(paths)]))] : marked }
  }

  // The files stay as they are, so a later revert must still find their patches.
  const moved = mark.only === 'conversation' ? patches.map((patch) => ({ ...patch, calls: [] })) : []
  const last = kept.at(-1)
  return {
    messages: last ? [{ ...last, parts: [...last.parts, ...moved] }] : [],
    remove: undone.flatMap(({ id }) => (id === last?.id ? [] : id)),
  }
}

/** A compaction would have to make the revert final, and nobody who asks for one means that. */
export function assertNoRevert({ revert }: SessionInfo): void {
  if (revert)
    throw new BelayError('revert-pending', 'A revert is pending. Send a prompt or unrevert, and then compact.')
}

/** The messages as the next prompt would find them. */
export function afterFinalizing(messages: Message[], mark: RevertMark | undefined): Message[] {
  const { messages: changed = [], remove = [] } = mark ? cleanupOf(messages, mark) : {}
  const byId = new Map([...messages, ...changed].map((message) => [message.id, message]))
  return [...byId.values()].filter(({ id }) => !remove.includes(id))
}

function notice(paths: string[]): string {
  const more = paths.length > MAX_NAMED_FILES ? [`and ${paths.length - MAX_NAMED_FILES} more`] : []
  const list = [...paths.slice(0, MAX_NAMED_FILES).map((path) => JSON.stringify(path)), ...more].join(', ')
  return `The user has undone your recent changes to these files, so they are reverted: ${list}. Read them again before you rely on them.`
}
