import { createReadStream } from 'node:fs'
import { BelayError } from '../../messages/index.ts'
import { textIfExists } from '../entries.ts'
import type { FileEntry, FileReplacement, WorkspacePath } from '../workspace.ts'
import { writeAtomically } from './atomic-write.ts'
import { type Location, locate } from './locate.ts'

export async function readFile(file: WorkspacePath, signal?: AbortSignal): Promise<FileEntry> {
  return entryAt(await locate(file), signal)
}

export async function replaceFile(replacement: FileReplacement, signal: AbortSignal): Promise<void> {
  const { before, after } = replacement
  const location = await locate(replacement)
  if ((await textIfExists(entryAt(location))) !== before) {
    throw new BelayError('file-changed', `Something else has just changed ${location.path}. Read it and try again.`)
  }
  if (after !== before) await writeAtomically(location, after, signal)
}

function entryAt(location: Location, signal?: AbortSignal): FileEntry {
  const { path, kind, stats } = location
  return { path, kind, size: stats?.size ?? 0, content: chunksOf(location, signal) }
}

async function* chunksOf({ absolute, kind }: Location, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  signal?.throwIfAborted()
  if (kind === 'file') yield* createReadStream(absolute, { signal })
}
