import type { ToolResult } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import { unifiedDiff } from '../diff.ts'
import { locate } from '../paths.ts'
import { replaceFile } from './atomic.ts'
import { assertSize, loadText } from './text.ts'

/** What a write or an edit would do. Working one out changes nothing, so it can be shown first. */
export interface FileChange {
  /** The file that really changes, relative to the worktree. */
  path: string
  /** Absent for a new file. */
  before: string | undefined
  after: string
}

export function fileChange(path: string, before: string | undefined, after: string): FileChange {
  assertSize(path, Buffer.byteLength(after))
  if (/\p{Surrogate}/u.test(after)) {
    throw new BelayError('not-utf8', `The text for ${path} holds half of a surrogate pair. Send whole characters.`)
  }
  return { path, before, after }
}

export async function applyChange(worktree: string, change: FileChange, signal: AbortSignal): Promise<ToolResult> {
  const { path, before, after } = change
  const details = { path, patch: patchOf(change) }
  const place = await locate(worktree, `./${path}`)
  if ((place.stats && (await loadText(place))) !== before) {
    throw new BelayError('file-changed', `Something else has just changed ${path}. Read it and try again.`)
  }
  if (after === before) return { content: `${path} already has this content.`, details }
  await replaceFile(place, after, signal)
  return { content: `${before === undefined ? 'Created' : 'Updated'} ${path}.`, details }
}

/** The change as a unified diff. */
export function patchOf({ path, before, after }: FileChange): string {
  return unifiedDiff(before === undefined ? '/dev/null' : `a/${path}`, `b/${path}`, before ?? '', after)
}
