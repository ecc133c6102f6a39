// A command's latest output, in numbered files of equal length. The text is stored as UTF-16, so that a position is
// both an index into a string and a place in a file.

import { closeSync, constants, openSync, readdirSync, readSync, rmSync, statSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { warn } from '../../scope/index.ts'
import { type OutputPage, PAGE_LENGTH } from './port.ts'

const SEGMENT_LENGTH = 250_000
/** The last one is still being filled, so at least 500,000 characters are kept. */
const KEPT_SEGMENTS = 3
/** Output is gathered for this long, so that a flood costs few writes, and most of it never reaches the disk. */
const FLUSH_MS = 20

export class OutputWriter {
  readonly #folder: string
  #written = 0
  #pending = ''
  #timer: NodeJS.Timeout | undefined
  #hasFailed = false

  constructor(folder: string) {
    this.#folder = folder
  }

  append(text: string): void {
    this.#pending += text
    this.#timer ??= setTimeout(() => this.flush(), FLUSH_MS)
  }

  /** It never throws, since a full disk must not end the command. Readers are told that the output was dropped. */
  flush(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    const [text, start] = [this.#pending, this.#written]
    if (!text) return
    this.#pending = ''
    this.#written += text.length
    try {
      this.#write(text, start)
    } catch (error) {
      if (!this.#hasFailed && !isMissing(error)) warn("Storing a background command's output", error)
      this.#hasFailed = true
      // A file must have no hole, so the output goes on in the next one.
      this.#written = (segmentAt(this.#written) + 1) * SEGMENT_LENGTH
    }
  }

  #write(text: string, start: number): void {
    const end = start + text.length
    const oldest = segmentAt(end - 1) - KEPT_SEGMENTS + 1
    for (const old of segmentsIn(this.#folder)) if (old < oldest) rmSync(fileOf(this.#folder, old), { force: true })
    for (let at = Math.max(start, oldest * SEGMENT_LENGTH); at < end; ) {
      const offset = at % SEGMENT_LENGTH
      const bytes = Buffer.from(text.slice(at - start, at - start + SEGMENT_LENGTH - offset), 'utf16le')
      const file = openSync(fileOf(this.#folder, segmentAt(at)), constants.O_WRONLY | constants.O_CREAT, 0o600)
      try {
        if (writeSync(file, bytes, 0, bytes.length, offset * 2) < bytes.length) throw new Error('The disk is full.')
      } finally {
        closeSync(file)
      }
      at += bytes.length / 2
    }
  }
}

/** One page of the output. It neither begins nor ends inside a surrogate pair. */
export function readOutput(folder: string, from: number): Omit<OutputPage, 'command'> {
  const segments = segmentsIn(folder).map((number) => {
    const bytes = statSync(fileOf(folder, number), { throwIfNoEntry: false })?.size ?? 0
    return { number, start: number * SEGMENT_LENGTH, end: number * SEGMENT_LENGTH + Math.floor(bytes / 2) }
  })
  const length = segments.at(-1)?.end ?? 0
  let start = from < 0 ? Math.max(length + from, 0) : from
  let text = ''
  for (const segment of segments) {
    if (!text) start = Math.max(start, segment.start)
    const at = start + text.length
    const count = Math.min(segment.end - at, PAGE_LENGTH - text.length)
    if (at >= segment.start && count > 0) text += readPart(fileOf(folder, segment.number), at - segment.start, count)
  }
  const whole = text.replace(/^[\udc00-\udfff]/, '')
  return { text: whole.replace(/[\ud800-\udbff]$/, ''), start: start + text.length - whole.length, length }
}

/** Gives nothing if the writer has just dropped the file. */
function readPart(path: string, offset: number, count: number): string {
  let file: number | undefined
  try {
    file = openSync(path, 'r')
    const bytes = Buffer.allocUnsafe(count * 2)
    return bytes.toString('utf16le', 0, readSync(file, bytes, 0, bytes.length, offset * 2))
  } catch (error) {
    if (isMissing(error)) return ''
    throw error
  } finally {
    if (file !== undefined) closeSync(file)
  }
}

function segmentAt(position: number): number {
  return Math.floor(position / SEGMENT_LENGTH)
}

function fileOf(folder: string, segment: number): string {
  return join(folder, `${segment}.out`)
}

function segmentsIn(folder: string): number[] {
  const numbers = namesIn(folder).flatMap((name) => (/^\d+\.out$/.test(name) ? Number.parseInt(name, 10) : []))
  return numbers.sort((a, b) => a - b)
}

/** A folder that does not exist has none. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder)
  } catch (error) {
    if (isMissing(error)) return []
    throw error
  }
}

export function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')
}
