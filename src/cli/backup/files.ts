// Copies files so that only their owner can read them, and so that they outlast a power cut.

import { createHash } from 'node:crypto'
import { constants } from 'node:fs'
import { type FileHandle, mkdir, open } from 'node:fs/promises'
import { dirname } from 'node:path'

const CHUNK_BYTES = 2 ** 20
/** Most of a small file's time goes to syncing it, and those waits can overlap. */
const AT_ONCE = 16

export interface FileFacts {
  bytes: number
  sha256: string
  /** A store tells its latest snapshot by the time of a file. */
  modifiedAt: number
}

export async function makeFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 })
}

/** Reads a file, and with `to`, copies it there. Gives nothing if there is no such file. */
export async function readOrCopy(from: string, to?: string): Promise<FileFacts | undefined> {
  const source = await unlessMissing(open(from, constants.O_RDONLY | constants.O_NONBLOCK))
  let target: FileHandle | undefined
  try {
    const stats = await source?.stat()
    if (!source || !stats?.isFile()) return undefined
    if (to) await makeFolder(dirname(to))
    if (to) target = await open(to, 'w', 0o600)
    const hash = createHash('sha256')
    const buffer = Buffer.allocUnsafe(Math.min(stats.size + 1, CHUNK_BYTES))
    let bytes = 0
    for (let chunk = await next(source, buffer); chunk.length > 0; chunk = await next(source, buffer)) {
      hash.update(chunk)
      bytes += chunk.length
      await target?.writeFile(chunk)
    }
    await target?.sync()
    return { bytes, sha256: hash.digest('hex'), modifiedAt: stats.mtimeMs }
  } finally {
    await Promise.all([source?.close(), target?.close()])
  }
}

/** Puts a file's content, or a folder's names, on the disk. */
export async function sync(path: string): Promise<void> {
  const file = await open(path, 'r')
  await file.sync().finally(() => file.close())
}

/** Does `work` for several items at once. Nothing is still running when it rejects. */
export async function forEach<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const left = items.toReversed()
  const failures: unknown[] = []
  const drain = async (): Promise<void> => {
    while (left.length > 0 && failures.length === 0) await work(left.pop() as T).catch((error) => failures.push(error))
  }
  await Promise.all(Array.from({ length: AT_ONCE }, drain))
  if (failures.length > 0) throw failures[0]
}

export function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error
    return undefined
  })
}

async function next(file: FileHandle, buffer: Buffer): Promise<Buffer> {
  return buffer.subarray(0, (await file.read(buffer, 0, buffer.length, null)).bytesRead)
}
