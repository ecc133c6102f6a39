import { readFile } from 'node:fs/promises'

/** A file that a person has saved, without its byte order mark. Windows PowerShell saves text as UTF-16. */
export async function readText(path: string): Promise<string> {
  return decodeText(await readFile(path))
}

/** Stops reading once it has more than `limit` bytes. */
export async function startOf(content: AsyncIterable<Uint8Array>, limit: number): Promise<Uint8Array> {
  let bytes = Buffer.alloc(0)
  for await (const chunk of content) {
    bytes = Buffer.concat([bytes, chunk])
    if (bytes.length > limit) break
  }
  return bytes
}

export function decodeText(bytes: Uint8Array): string {
  const mark = Buffer.from(bytes.subarray(0, 2)).toString('hex')
  return new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8').decode(bytes)
}
