import { createReadStream } from 'node:fs'
import { BelayError } from '../../messages/index.ts'
import { applyEdit, digestOf } from '../edits/apply.ts'
import { textIfExists } from '../entries.ts'
import type { ChangedFile, ChangeRequest, FileEntry, ReadRequest, WorkspacePath } from '../workspace.ts'
import { writeAtomically } from './atomic-write.ts'
import { isIgnored } from './ignored.ts'
import { type Location, locate } from './locate.ts'
import { CAN_PIN, openPinned, withPinnedFolder } from './pinned.ts'

export async function readFile(file: ReadRequest, signal?: AbortSignal): Promise<FileEntry> {
  return entryAt(await locate(file), signal, file.start)
}

export async function changeFile(request: ChangeRequest, signal?: AbortSignal): Promise<ChangedFile> {
  const { worktree, edit, dryRun, expect } = request
  const location = await locate(request)
  const { path, sandbox } = location
  if (sandbox) await (await import('../sandbox/index.ts')).assertWritable(sandbox, location, request.path)
  const { before, after } = await applyEdit(entryAt(location), edit, request.path)
  const change = { path, before, after, isIgnored: Boolean(before) && (await isIgnored({ worktree, path })) }
  const replacesContent = before !== undefined && before !== after
  const isUnexpected =
    expect && replacesContent && (expect.path !== path || ![undefined, digestOf(before)].includes(expect.digest))
  if (dryRun || isUnexpected) return { ...change, isDone: false }
  if (after !== before) await replace(request, change, signal)
  return { ...change, isDone: true }
}

/** Looks at the file once more, since working out an edit of a large one takes time. */
async function replace(
  file: WorkspacePath,
  { path, before, after }: Pick<ChangedFile, 'path' | 'before' | 'after'>,
  signal: AbortSignal | undefined,
): Promise<void> {
  const location = await locate(file)
  if (location.path !== path || (await textIfExists(entryAt(location))) !== before) {
    throw new BelayError('file-changed', `Something else has just changed ${path}. Read it and try again.`)
  }
  if (!location.sandbox || !CAN_PIN) return writeAtomically(location, after, signal)
  await withPinnedFolder(location.absolute, (absolute) => writeAtomically({ ...location, absolute }, after, signal))
}

function entryAt(location: Location, signal?: AbortSignal, start = 0): FileEntry {
  const { path, kind, stats } = location
  return { path, kind, size: stats?.size ?? 0, content: chunksOf(location, signal, start) }
}

async function* chunksOf(
  { absolute, kind, sandbox }: Location,
  signal: AbortSignal | undefined,
  start: number,
): AsyncGenerator<Uint8Array> {
  signal?.throwIfAborted()
  if (kind !== 'file') return
  yield* createReadStream(absolute, { signal, start, ...(sandbox && CAN_PIN && { fd: await openPinned(absolute) }) })
}
