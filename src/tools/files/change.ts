import { DISCLOSURE, type ToolResult } from '../../executor/index.ts'
import { type FileDiff, type PendingChange, SUMMARY_LIMITS } from '../../messages/index.ts'
import { currentScope } from '../../scope/index.ts'
import { unifiedDiff } from '../diff.ts'

/** What a write or an edit does. It can be worked out beforehand, to be shown for approval. */
export interface FileChange {
  /** The file that really changes, relative to the worktree. */
  path: string
  /** Absent for a new file. */
  before: string | undefined
  after: string
  /** Set if the file is private. Show this in place of `before` and `after`. */
  excerpt?: { before: string; after: string }
  /** Set if the conversation is known to hold all of `before`. */
  isKnown?: true
}

export const EXCERPT_NOTE = 'The file may hold secrets, so only the text that the agent sent is shown.'

/** The result of a call that has made a change. */
export function resultOf(change: FileChange): ToolResult {
  const { path, before, after } = change
  const details = { path, ...storedPatchOf(change), ...(change.excerpt && { private: true }) }
  if (change.isKnown) DISCLOSURE.get(currentScope())?.paths.add(path)
  if (after === before) return { content: `${path} already has this content.`, details }
  return { content: `${before === undefined ? 'Created' : 'Updated'} ${path}.`, details }
}

/** The change as it is shown to someone who is asked to approve it. */
export function pendingChangeOf(change: FileChange): PendingChange {
  const { patch, omitted } = storedPatchOf(change)
  const status = change.before === undefined ? 'added' : 'modified'
  return { path: change.path, status, ...(!omitted && { patch }), ...(change.excerpt && { private: true }) }
}

/** A result is stored and sent with its message. A small edit can have a huge diff, as when it replaces all of a word. */
function storedPatchOf(change: FileChange): Pick<FileDiff, 'patch' | 'omitted'> {
  const patch = patchOf(change)
  if (patch.length <= SUMMARY_LIMITS.length) return { patch }
  return {
    patch: "This diff is too large to show here. It is among the turn's changes.\n",
    omitted: { length: patch.length },
  }
}

/** The change as a unified diff. */
export function patchOf({ path, before, after, excerpt }: FileChange): string {
  if (excerpt) return unifiedDiff(`a/${path}`, `b/${path}`, asLines(excerpt.before), asLines(excerpt.after))
  return unifiedDiff(before === undefined ? '/dev/null' : `a/${path}`, `b/${path}`, before ?? '', after)
}

/** An excerpt need not end where the file does, so its diff must not say that the file lacks a last newline. */
function asLines(text: string): string {
  return text === '' || text.endsWith('\n') ? text : `${text}\n`
}
