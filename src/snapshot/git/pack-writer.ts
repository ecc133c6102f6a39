import { createHash } from 'node:crypto'
import { appendFileSync, closeSync, openSync, renameSync, writeFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { crc32, deflateSync } from 'node:zlib'
import { bytesAt, INDEX_HEADER, type ObjectType, TYPE_CODES } from './pack-reader.ts'

const CHUNK = 2 ** 20
/** Each waiting buffer costs far more than the bytes of a small object. */
const MAX_UNWRITTEN = 512
const HUGE_BYTES = 64 * 2 ** 20

export function compress(data: Buffer): Buffer {
  // Setting up zlib's full tables and buffer takes longer than compressing a small object.
  const small = data.length < 8192
  // Compressing a huge file would hold up the turn for many seconds, so that is left to `gc`.
  if (data.length > HUGE_BYTES) return deflateSync(data, { level: 0, chunkSize: CHUNK })
  return deflateSync(
    data,
    small ? { level: 1, memLevel: 5, windowBits: 13, chunkSize: data.length + 128 } : { level: 1 },
  )
}

/** Writes many objects as one pack, which is several times quicker than a file for each. */
export class PackWriter {
  readonly #draft: string
  readonly #entries = new Map<string, { offset: number; crc: number }>()
  #unwritten: Buffer[] = [Buffer.from('PACK\0\0\0\x02\0\0\0\0', 'latin1')]
  #written = 0
  size = 12

  constructor(draft: string) {
    this.#draft = draft
  }

  get count(): number {
    return this.#entries.size
  }

  has(hash: string): boolean {
    return this.#entries.has(hash)
  }

  add(hash: string, type: ObjectType, data: Buffer): void {
    const head = [(TYPE_CODES[type] << 4) | (data.length & 15)]
    for (let rest = data.length >>> 4; rest > 0; rest >>>= 7) head.push(rest & 127)
    const marked = Buffer.from(head.map((byte, at) => (at < head.length - 1 ? byte | 128 : byte)))
    const body = compress(data)
    this.#entries.set(hash, { offset: this.size, crc: crc32(body, crc32(marked)) })
    this.#unwritten.push(marked, body)
    this.size += marked.length + body.length
    if (this.size - this.#written > CHUNK || this.#unwritten.length > MAX_UNWRITTEN) this.#flush()
  }

  /** Moves the pack into `folder`. The index is moved last, because readers use a pack as soon as its index exists. */
  finish(folder: string): void {
    this.#flush()
    const checksum = this.#seal()
    const base = join(folder, `pack-${checksum.toString('hex')}`)
    writeFileSync(`${this.#draft}.idx`, this.#index(checksum), { mode: 0o600 })
    renameSync(this.#draft, `${base}.pack`)
    renameSync(`${this.#draft}.idx`, `${base}.idx`)
  }

  #flush(): void {
    appendFileSync(this.#draft, Buffer.concat(this.#unwritten), { mode: 0o600 })
    this.#unwritten = []
    this.#written = this.size
  }

  /** Fills in the header's object count, then appends the pack's checksum and returns it. */
  #seal(): Buffer {
    const file = openSync(this.#draft, 'r+')
    try {
      const count = Buffer.alloc(4)
      count.writeUInt32BE(this.#entries.size)
      writeSync(file, count, 0, 4, 8)
      const hash = createHash('sha1')
      for (let at = 0; at < this.size; at += CHUNK) hash.update(bytesAt(file, at, CHUNK))
      const checksum = hash.digest()
      appendFileSync(this.#draft, checksum)
      return checksum
    } finally {
      closeSync(file)
    }
  }

  #index(checksum: Buffer): Buffer {
    const entries = [...this.#entries].sort(([a], [b]) => (a < b ? -1 : 1))
    const count = entries.length
    const [fanout, tables] = [Buffer.alloc(1024), Buffer.alloc(count * 28)]
    entries.forEach(([hash, { offset, crc }], at) => {
      tables.write(hash, at * 20, 'hex')
      tables.writeUInt32BE(crc, count * 20 + at * 4)
      tables.writeUInt32BE(offset, count * 24 + at * 4)
    })
    for (let byte = 0, seen = 0; byte < 256; byte++) {
      while (seen < count && tables[seen * 20] === byte) seen++
      fanout.writeUInt32BE(seen, byte * 4)
    }
    const body = Buffer.concat([INDEX_HEADER, fanout, tables, checksum])
    return Buffer.concat([body, createHash('sha1').update(body).digest()])
  }
}
