import { isUtf8 } from 'node:buffer'
import { readFile } from 'node:fs/promises'
import { BelayError } from '../../messages/index.ts'
import { fileStats, type Place } from '../paths.ts'

const BOM = '\uFEFF'
const MAX_MB = 10

/** A whole file, as text that encodes back to the same bytes. */
export async function loadText(place: Place): Promise<string> {
  assertSize(place.path, fileStats(place).size)
  const bytes = await readFile(place.absolute)
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString()
  throw new BelayError(
    'not-utf8',
    `${place.path} is not UTF-8 text, so it was left unchanged. Convert it first (with iconv, say), or use the shell.`,
  )
}

export function assertSize(path: string, bytes: number): void {
  if (bytes <= MAX_MB * 2 ** 20) return
  throw new BelayError('too-large', `${path} is over the ${MAX_MB} MB that write and edit handle. Use the shell.`)
}

export function splitBom(text: string): [bom: string, body: string] {
  return text.startsWith(BOM) ? [BOM, text.slice(1)] : ['', text]
}

export function toLf(text: string): string {
  return text.replaceAll('\r\n', '\n')
}
