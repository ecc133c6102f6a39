import { readFile } from 'node:fs/promises'

/** A file that a person has saved, without its byte order mark. Windows PowerShell saves text as UTF-16. */
export async function readText(path: string): Promise<string> {
  return decodeText(await readFile(path))
}

export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes)
}
