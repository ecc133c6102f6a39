import { FILE_HEADERS_ONLY, formatPatch, type StructuredPatch, structuredPatch } from 'diff'
import type { ToolResult } from '../executor/index.ts'
import { BelayError } from '../messages/index.ts'
import { replaceFile } from './atomic.ts'
import { locate } from './paths.ts'
import { assertSize, loadText } from './text.ts'

/** What a write or an edit would do. Working one out changes nothing, so it can be shown first. */
export interface FileChange {
  /** The file that really changes, relative to the worktree. */
  path: string
  /** Absent for a new file. */
  before: string | undefined
  after: string
}

/** Diffing takes quadratic time and would hold up a stop. Past this many changed lines, the patch replaces them all. */
const MAX_EDIT_LENGTH = 1_000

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
  const names = [before === undefined ? '/dev/null' : `a/${path}`, `b/${path}`] as const
  const minimal = structuredPatch(...names, before ?? '', after, undefined, undefined, {
    context: 3,
    maxEditLength: MAX_EDIT_LENGTH,
  })
  return formatPatch(minimal ?? wholesale(names, before ?? '', after), FILE_HEADERS_ONLY)
}

function wholesale(names: readonly [string, string], before: string, after: string): StructuredPatch {
  const removal = structuredPatch(...names, before, '')
  const [removed] = removal.hunks
  const [added] = structuredPatch(...names, '', after).hunks
  const lines = [...(removed?.lines ?? []), ...(added?.lines ?? [])]
  const hunk = { oldStart: 1, oldLines: removed?.oldLines ?? 0, newStart: 1, newLines: added?.newLines ?? 0, lines }
  return { ...removal, hunks: [hunk] }
}
