import { closeSync, openSync, readFileSync, readSync } from 'node:fs'
import { constants, inflateSync } from 'node:zlib'

export const TYPE_CODES = { tree: 2, blob: 3 } as const
export const INDEX_HEADER = Buffer.from('ff744f6300000002', 'hex')
const [OFFSET_DELTA, HASH_DELTA] = [6, 7]
const HASHES_AT = 8 + 256 * 4

export type ObjectType = keyof typeof TYPE_CODES

/**
 * A git pack, read through its index (version 2, SHA-1). See gitformat-pack(5).
 * For why this is not `git cat-file`, see "Reading packs" in docs/benchmarks.md.
 */
export class Pack {
  readonly #path: string
  readonly #index: Buffer
  readonly #count: number

  private constructor(path: string, index: Buffer, count: number) {
    this.#path = path
    this.#index = index
    this.#count = count
  }

  /** `base` is the path without its extension. Returns `undefined` if the index is truncated or of another version. */
  static open(base: string): Pack | undefined {
    try {
      const index = readFileSync(`${base}.idx`)
      const count = index.readUInt32BE(HASHES_AT - 4)
      const whole = index.subarray(0, 8).equals(INDEX_HEADER) && index.length >= HASHES_AT + count * 28 + 40
      return whole ? new Pack(`${base}.pack`, index, count) : undefined
    } catch {
      return undefined
    }
  }

  /** The checksum that the pack has to end with. */
  get checksum(): Buffer {
    return this.#index.subarray(-40, -20)
  }

  has(hash: Buffer): boolean {
    return this.#offsetOf(hash) !== undefined
  }

  /** An object's content, or `undefined` if it is not in this pack. The caller checks it against the hash. */
  read(hash: Buffer): Buffer | undefined {
    const offset = this.#offsetOf(hash)
    if (offset === undefined) return undefined
    const file = openSync(this.#path, 'r')
    try {
      return this.#readAt(file, offset)
    } finally {
      closeSync(file)
    }
  }

  /** An object's size, from its header alone. It is `undefined` for a delta, and if the object is not in this pack. */
  sizeOf(hash: Buffer): number | undefined {
    const offset = this.#offsetOf(hash)
    if (offset === undefined) return undefined
    const file = openSync(this.#path, 'r')
    try {
      const { type, size } = headerAt(file, offset)
      return type < OFFSET_DELTA ? size : undefined
    } finally {
      closeSync(file)
    }
  }

  #offsetOf(hash: Buffer): number | undefined {
    const index = this.#index
    const [first, prefix] = [hash.readUInt8(0), hash.readUInt32BE(0)]
    let low = first === 0 ? 0 : index.readUInt32BE(4 + first * 4)
    let high = index.readUInt32BE(8 + first * 4)
    while (low < high) {
      const middle = (low + high) >>> 1
      const at = HASHES_AT + middle * 20
      const order = prefix - index.readUInt32BE(at) || hash.compare(index, at, at + 20)
      if (order < 0) high = middle
      else if (order > 0) low = middle + 1
      else {
        const offset = index.readUInt32BE(HASHES_AT + this.#count * 24 + middle * 4)
        if (offset < 2 ** 31) return offset
        return Number(index.readBigUInt64BE(HASHES_AT + this.#count * 28 + (offset - 2 ** 31) * 8))
      }
    }
    return undefined
  }

  #readAt(file: number, offset: number): Buffer {
    const { type, size, head } = headerAt(file, offset)
    let base: number | undefined
    if (type === OFFSET_DELTA) base = offset - head.baseDistance()
    if (type === HASH_DELTA) base = this.#offsetOf(head.take(20))
    // The compressed length is not recorded, so read an upper bound for it. Inflating ignores the extra bytes.
    const compressed = bytesAt(file, offset + head.at, size + Math.ceil(size / 7) + 128)
    // By default the result is a view of 16 KiB, or is copied together from many of those.
    const data = inflateSync(compressed, { chunkSize: size + constants.Z_MIN_CHUNK })
    return base === undefined ? data : applyDelta(this.#readAt(file, base), data)
  }
}

function headerAt(file: number, offset: number): { type: number; size: number; head: Cursor } {
  const head = new Cursor(bytesAt(file, offset, 40))
  const first = head.byte()
  return { type: (first >> 4) & 7, size: (first & 15) + (first & 128 ? head.varint() * 16 : 0), head }
}

export function bytesAt(file: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length)
  return bytes.subarray(0, readSync(file, bytes, 0, length, position))
}

function applyDelta(base: Buffer, bytes: Buffer): Buffer {
  const delta = new Cursor(bytes)
  delta.varint()
  const size = delta.varint()
  const parts: Buffer[] = []
  while (delta.at < bytes.length) {
    const command = delta.byte()
    if (command & 128) {
      const start = delta.sparseNumber(command & 15)
      parts.push(base.subarray(start, start + (delta.sparseNumber((command >> 4) & 7) || 0x10000)))
    } else parts.push(delta.take(command))
  }
  return Buffer.concat(parts, size)
}

/** Reads bytes in order, and decodes the three encodings of numbers that packs use. */
class Cursor {
  readonly #bytes: Buffer
  at = 0

  constructor(bytes: Buffer) {
    this.#bytes = bytes
  }

  byte(): number {
    return this.#bytes.readUInt8(this.at++)
  }

  take(length: number): Buffer {
    this.at += length
    return this.#bytes.subarray(this.at - length, this.at)
  }

  varint(): number {
    const byte = this.byte()
    return (byte & 127) + (byte & 128 ? this.varint() * 128 : 0)
  }

  baseDistance(high = 0): number {
    const byte = this.byte()
    const value = high * 128 + (byte & 127)
    return byte & 128 ? this.baseDistance(value + 1) : value
  }

  /** A little-endian number of up to four bytes, of which only those whose bit is set in `mask` are stored. */
  sparseNumber(mask: number): number {
    let value = 0
    for (let place = 0; place < 4; place++) if (mask & (1 << place)) value += this.byte() * 256 ** place
    return value
  }
}
