import { createHash } from 'node:crypto'
import { BelayError } from '../../messages/index.ts'
import { assertTextSize, textIfExists, textOf } from '../entries.ts'
import type { FileEdit, FileEntry } from '../workspace.ts'
import { splitBom, toLf } from './line-endings.ts'
import { replaceText } from './replace.ts'

/** A file's text before and after an edit. `path` is as the model wrote it, for error messages. */
export async function applyEdit(
  file: FileEntry,
  edit: FileEdit,
  path: string,
): Promise<{ before: string | undefined; after: string }> {
  const before = await ('content' in edit ? textIfExists(file) : textOf(file))
  const after = 'content' in edit ? inStyleOf(before, edit.content) : replaceText(before ?? '', { ...edit, path })
  assertTextSize(file.path, Buffer.byteLength(after))
  if (/\p{Surrogate}/u.test(after)) {
    throw new BelayError('not-utf8', `The text for ${file.path} holds half of a surrogate pair. Send whole characters.`)
  }
  return { before, after }
}

/** Short, since it only has to tell the versions of one file apart, and is stored for private files too. */
export function digestOf(...chunks: (string | Uint8Array)[]): string {
  const hash = createHash('sha256')
  for (const chunk of chunks) hash.update(chunk)
  return hash.digest('hex').slice(0, 8)
}

/** Gives `content` the old file's BOM and line endings. The model never sees those, so it cannot send them back. */
function inStyleOf(before: string | undefined, content: string): string {
  if (!before) return content
  const [bom] = splitBom(before)
  const crlfLines = before.length - toLf(before).length
  const lfLines = before.split('\n').length - 1 - crlfLines
  const text = crlfLines > lfLines ? content.replace(/\r?\n/g, '\r\n') : content
  return text.startsWith(bom) ? text : bom + text
}
