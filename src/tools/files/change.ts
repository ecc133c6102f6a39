import type { ToolResult } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import { assertTextSize, type Workspace } from '../../workspace/index.ts'
import { unifiedDiff } from '../diff.ts'

/** What a write or an edit would do. Planning it changes nothing, so it can be shown for approval. */
export interface FileChange {
  /** The file that really changes, relative to the worktree. */
  path: string
  /** Absent for a new file. */
  before: string | undefined
  after: string
}

export function fileChange(path: string, before: string | undefined, after: string): FileChange {
  assertTextSize(path, Buffer.byteLength(after))
  if (/\p{Surrogate}/u.test(after)) {
    throw new BelayError('not-utf8', `The text for ${path} holds half of a surrogate pair. Send whole characters.`)
  }
  return { path, before, after }
}

export async function applyChange(
  workspace: Workspace,
  worktree: string,
  change: FileChange,
  signal: AbortSignal,
): Promise<ToolResult> {
  const { path, before, after } = change
  const details = { path, patch: patchOf(change) }
  // The prefix keeps a folder named ~ from being taken for the home folder.
  await workspace.replaceFile({ worktree, path: `./${path}`, before, after }, signal)
  if (after === before) return { content: `${path} already has this content.`, details }
  return { content: `${before === undefined ? 'Created' : 'Updated'} ${path}.`, details }
}

/** The change as a unified diff. */
export function patchOf({ path, before, after }: FileChange): string {
  return unifiedDiff(before === undefined ? '/dev/null' : `a/${path}`, `b/${path}`, before ?? '', after)
}
