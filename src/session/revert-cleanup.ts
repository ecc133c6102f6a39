import { type Change, syntheticMessage } from '../agent/index.ts'
import { appliedPatches, type Message, type Part, type RevertMark, splitAt } from '../messages/index.ts'

const MAX_NAMED_FILES = 50

/** What makes a revert final in the stored messages. */
export function cleanupOf(messages: readonly Message[], mark: RevertMark): Pick<Change, 'messages' | 'remove'> {
  const { kept, undone } = splitAt(messages, mark)
  const patches = appliedPatches(undone)
  if (mark.only === 'files') {
    const isUndone = (part: Part): boolean => patches.some(({ id }) => id === part.id)
    const marked = messages
      .filter(({ parts }) => parts.some(isUndone))
      .map((message) => ({
        ...message,
        parts: message.parts.map((part) => (isUndone(part) ? { ...part, reverted: true as const } : part)),
      }))
    const paths = patches.flatMap(({ changes }) =>
      changes.flatMap(({ path, before, after }) => (before?.hash || after?.hash ? path : [])),
    )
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

function notice(paths: string[]): string {
  const more = paths.length > MAX_NAMED_FILES ? [`and ${paths.length - MAX_NAMED_FILES} more`] : []
  const list = [...paths.slice(0, MAX_NAMED_FILES).map((path) => JSON.stringify(path)), ...more].join(', ')
  return `The user has undone your recent changes to these files, so they are reverted: ${list}. Read them again before you rely on them.`
}
