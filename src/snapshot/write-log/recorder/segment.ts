import {
  closeSync,
  constants,
  copyFileSync,
  ftruncateSync,
  linkSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from 'node:fs'
import { dirname } from 'node:path'
import { type LogRecord, segmentFile } from '../format.ts'

/** Content up to this size shares one file, since appending is several times quicker than creating a file. */
export const MAX_SMALL_BYTES = 2 ** 20

/** A command that only creates files never pauses, and never causes a flush. */
const MAX_WAITING_CHARS = 2 ** 16

/** Writes one segment. What it is given waits in memory until `flush`. */
export class SegmentWriter {
  /** How many bytes of content it holds. */
  size = 0
  readonly #pathOf: (part: Parameters<typeof segmentFile>[2]) => string
  readonly #records: AppendedFile
  readonly #data: AppendedFile
  readonly #buffer = Buffer.allocUnsafe(2 * MAX_SMALL_BYTES)
  #buffered = 0
  #lines = ''
  #files = 0

  constructor(log: string, index: number, start: LogRecord) {
    mkdirSync(dirname(log), { recursive: true, mode: 0o700 })
    this.#pathOf = (part) => segmentFile(log, index, part)
    this.#records = new AppendedFile(this.#pathOf('open'))
    this.#data = new AppendedFile(this.#pathOf('data'))
    this.#records.append(Buffer.from(`${JSON.stringify(start)}\n`))
  }

  add(record: LogRecord): void {
    this.#lines += `${JSON.stringify(record)}\n`
    if (this.#lines.length > MAX_WAITING_CHARS) this.flush()
  }

  /** Writes a record that depends on none of those that are waiting, and leaves them to be written in one go. */
  addAhead(record: LogRecord): void {
    this.#records.append(Buffer.from(`${JSON.stringify(record)}\n`))
  }

  /** Takes a small file's content, from its descriptor or as bytes, and returns its offset and length. */
  addData(source: number | Buffer, size: number): [number, number] {
    if (this.#buffered + size > this.#buffer.length) this.flush()
    const at = this.#buffered
    const length =
      typeof source === 'number' ? readSync(source, this.#buffer, at, size, 0) : source.copy(this.#buffer, at)
    this.#buffered += length
    this.size += length
    return [this.#data.length + at, length]
  }

  /** Takes a large file's content, and returns its number. A link is enough for a file that is about to be deleted. */
  addFile(path: string, size: number, mayLink: boolean): number {
    const saved = this.#pathOf(this.#files)
    if (!mayLink || !tryLink(path, saved)) copy(path, saved)
    this.size += size
    return this.#files++
  }

  /** Replaces a link with a copy if the file was not deleted after all, since it could then change. */
  unshare(file: number): void {
    const saved = this.#pathOf(file)
    if (statSync(saved).nlink === 1) return
    copy(saved, `${saved}.copy`)
    renameSync(`${saved}.copy`, saved)
  }

  /** If it throws, what was waiting is dropped, and the files stay readable. */
  flush(): void {
    const [data, lines] = [this.#buffered, this.#lines]
    this.#buffered = 0
    this.#lines = ''
    if (data > 0) this.#data.append(this.#buffer.subarray(0, data))
    if (lines) this.#records.append(Buffer.from(lines))
  }

  close(): void {
    this.#data.close()
    this.#records.close()
    renameSync(this.#pathOf('open'), this.#pathOf('closed'))
  }
}

/** A file that takes each addition whole or not at all. It is created with the first. */
class AppendedFile {
  length = 0
  readonly #path: string
  #fd: number | undefined

  constructor(path: string) {
    this.#path = path
  }

  append(bytes: Buffer): void {
    this.#fd ??= openSync(this.#path, 'w', 0o600)
    try {
      for (let done = 0; done < bytes.length; )
        done += writeSync(this.#fd, bytes, done, bytes.length - done, this.length + done)
    } catch (error) {
      ftruncateSync(this.#fd, this.length)
      throw error
    }
    this.length += bytes.length
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd)
  }
}

function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to)
    return true
  } catch {
    return false
  }
}

function copy(from: string, to: string): void {
  try {
    copyFileSync(from, to, constants.COPYFILE_FICLONE)
  } catch (error) {
    rmSync(to, { force: true })
    throw error
  }
}
