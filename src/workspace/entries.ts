// Checks and decodes what `Workspace.readFile` returns, with errors that are worded for the model.
import { isUtf8 } from 'node:buffer'
import { BelayError } from '../messages/index.ts'
import type { Entry, FileEntry } from './workspace.ts'

const MAX_TEXT_MB = 10

/** The size of the largest file that `write` and `edit` handle. */
export const MAX_TEXT_BYTES: number = MAX_TEXT_MB * 2 ** 20

export function assertExists({ path, kind }: Entry): void {
  if (kind === 'missing') throw new BelayError('not-found', `${path} does not exist. Look for it with glob.`)
}

/** Refuses anything but a regular file. Opening a named pipe, for example, would block for ever. */
export function assertFile(entry: Entry): void {
  assertExists(entry)
  const { path, kind } = entry
  if (kind === 'folder') throw new BelayError('not-a-file', `${path} is a folder. List its files with glob.`)
  if (kind !== 'file') throw new BelayError('not-a-file', `${path} is a pipe, socket or device, not a regular file.`)
}

export function assertTextSize(path: string, bytes: number): void {
  if (bytes <= MAX_TEXT_BYTES) return
  throw new BelayError('too-large', `${path} is over the ${MAX_TEXT_MB} MB that write and edit handle. Use the shell.`)
}

export async function bytesOf({ content }: FileEntry): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  for await (const chunk of content) chunks.push(chunk)
  return Buffer.concat(chunks)
}

/** A whole file, as text that encodes back to the same bytes. */
export async function textOf(file: FileEntry): Promise<string> {
  assertFile(file)
  assertTextSize(file.path, file.size)
  const bytes = await bytesOf(file)
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString()
  throw new BelayError(
    'not-utf8',
    `${file.path} is not UTF-8 text, so it was left unchanged. Convert it first (with iconv, say), or use the shell.`,
  )
}

/** Like `textOf`, but gives `undefined` for a missing file. */
export async function textIfExists(file: FileEntry): Promise<string | undefined> {
  return file.kind === 'missing' ? undefined : textOf(file)
}
