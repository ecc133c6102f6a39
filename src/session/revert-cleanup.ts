import { syntheticMessage } from '../agent/index.ts'
import {
  appliedPatches,
  BelayError,
  type Message,
  type Part,
  type PathChange,
  type RevertMark,
  type SessionInfo,
  splitAt,
} from '../messages/index.ts'
import type { Change } from '../record/index.ts'

const MAX_NAMED_FILES = 50

/** What makes a revert final in the stored messages. */
export function cleanupOf(messages: readonly Message[], mark: RevertMark): Pick<Change, 'messages' | 'remove'> {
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
export function afterCleanup(messages: Message[], mark: RevertMark | undefined): Message[] {
  const { messages: changed = [], remove = [] } = mark ? cleanupOf(messages, mark) : {}
  const byId = new Map([...messages, ...changed].map((message) => [message.id, message]))
  return [...byId.values()].filter(({ id }) => !remove.includes(id))
}

function notice(paths: string[]): string {
  const more = paths.length > MAX_NAMED_FILES ? [`and ${paths.length - MAX_NAMED_FILES} more`] : []
  const list = [...paths.slice(0, MAX_NAMED_FILES).map((path) => JSON.stringify(path)), ...more].join(', ')
  return `The user has undone your recent changes to these files, so they are reverted: ${list}. Read them again before you rely on them.`
}
