import { createHash, randomUUID } from 'node:crypto'
import {
  appendFileSync,
  closeSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { inflateSync } from 'node:zlib'
import { BelayError } from '../../messages/index.ts'
import { codeOf, ifPresent } from '../errors.ts'
import { namesIn, statOf, textOf } from '../files.ts'
import { bytesAt, type ObjectType, Pack } from './pack-reader.ts'
import { compress, PackWriter } from './pack-writer.ts'

/** An operation that stores more objects than this puts the rest in a pack. */
const MAX_LOOSE = 128
/** Keeps offsets within the 31 bits of an index's plain table. */
const MAX_PACK_BYTES = 2 ** 29
const MAX_BORROWED_INDEX_BYTES = 64 * 2 ** 20

export function hashOf(type: ObjectType, data: Buffer): string {
  return createHash('sha1').update(`${type} ${data.length}\0`).update(data).digest('hex')
}

export function isHash(text: unknown): text is string {
  return typeof text === 'string' && /^[0-9a-f]{40}$/.test(text)
}

/** The objects of a snapshot repository, in git's own formats. */
export class Objects {
  /** It changes whenever a stored object turns out to be gone, so that no thread goes on trusting its last pass. */
  damage = ''
  readonly #repository: string
  readonly #folder: string
  readonly #thread: string
  #packs = new Map<string, Pack>()
  #writer: PackWriter | undefined
  #lender: string | undefined
  /** From the first loss until the next packing, an object counts only if it can be read. */
  suspect = false
  #added = 0
  #drafts = 0

  constructor(repository: string, thread: string) {
    this.#repository = repository
    this.#folder = join(repository, 'objects')
    this.#thread = thread
  }

  /** Starts an operation. Others may have packed or pruned since the last. */
  begin(): void {
    this.#writer = undefined
    this.#lender = undefined
    this.#added = 0
    this.damage = textOf(`${this.#repository}/damage`)
    this.suspect = this.damage.includes('\n')
    this.#loadPacks()
  }

  has(hash: string): boolean {
    if (this.#writer?.has(hash)) return true
    if (this.suspect) return Boolean(this.#find('blob', hash) ?? this.#find('tree', hash))
    const bytes = Buffer.from(hash, 'hex')
    for (const pack of this.#packs.values()) if (pack.offsetOf(bytes) !== undefined) return true
    // A power cut can leave an empty file.
    return Boolean(statOf(loosePath(this.#folder, hash))?.size)
  }

  put(type: ObjectType, data: Buffer): string {
    const hash = hashOf(type, data)
    if (this.has(hash) || (!this.suspect && this.#borrow(hash))) return hash
    if (++this.#added <= MAX_LOOSE) {
      const whole = Buffer.concat([Buffer.from(`${type} ${data.length}\0`), data])
      this.writeFile(loosePath(this.#folder, hash), compress(whole))
    } else {
      this.#writer ??= new PackWriter(this.#draft())
      this.#writer.add(hash, type, data)
      if (this.#writer.size > MAX_PACK_BYTES) this.flush()
    }
    return hash
  }

  /** Gives exactly the bytes that were stored, or refuses. */
  read(type: ObjectType, hash: string): Buffer {
    if (this.#writer?.has(hash)) this.flush()
    const data = isHash(hash) ? this.#find(type, hash) : undefined
    if (data) return data
    if (isHash(hash)) appendFileSync(join(this.#repository, 'damage'), `\n${hash}`, { mode: 0o600 })
    throw missing(this.#repository, hash)
  }

  /** Makes all that was put visible to others. */
  flush(): void {
    if (!this.#writer) return
    this.#writer.finish(join(this.#folder, 'pack'))
    this.#writer = undefined
    this.#loadPacks()
  }

  /** Until the operation ends, takes hard links to the objects of the user's repository in place of copies. */
  borrowFrom(lender: string): void {
    this.#lender = lender
    if (this.#packs.size > 0 || this.suspect) return
    for (const name of packsIn(lender)) {
      const [from, to] = [join(lender, 'pack', name), join(this.#folder, 'pack', name)]
      const suits = /^pack-.{40}$/.test(name) && (statOf(`${from}.idx`)?.size ?? 0) < MAX_BORROWED_INDEX_BYTES
      if (suits && this.#link(`${from}.pack`, `${to}.pack`)) this.#link(`${from}.idx`, `${to}.idx`)
    }
    this.#loadPacks()
  }

  /** For a store that is new, or has just been packed anew. */
  markSound(): void {
    this.writeFile(join(this.#repository, 'damage'), randomUUID())
  }

  /** Writes a file of the repository whole or not at all. */
  writeFile(path: string, data: Buffer | string): void {
    const draft = this.#draft()
    writeFileSync(draft, data, { mode: 0o600 })
    inFolder(path, () => renameSync(draft, path))
  }

  #draft(): string {
    return `${this.#repository}/drafts/${this.#thread}-${this.#drafts++}`
  }

  #borrow(hash: string): boolean {
    const from = this.#lender && loosePath(this.#lender, hash)
    return Boolean(from && statOf(from)?.size && this.#link(from, loosePath(this.#folder, hash)))
  }

  #link(from: string, to: string): boolean {
    try {
      inFolder(to, () => linkSync(from, to))
      return true
    } catch (error) {
      // On another file system, say, the objects are written anew.
      if (codeOf(error) === 'EXDEV') this.#lender = undefined
      return false
    }
  }

  /** A damaged copy is dropped, so that the same content can be stored again. */
  #find(type: ObjectType, hash: string): Buffer | undefined {
    const path = loosePath(this.#folder, hash)
    const file = statOf(path) && ifPresent(() => readFileSync(path))
    if (file) {
      const whole = unlessCorrupt(() => inflateSync(file))
      if (whole && createHash('sha1').update(whole).digest('hex') === hash) return whole.subarray(whole.indexOf(0) + 1)
      rmSync(path, { force: true })
    }
    const bytes = Buffer.from(hash, 'hex')
    for (const pack of this.#packs.values()) {
      const offset = pack.offsetOf(bytes)
      const data = offset === undefined ? undefined : unlessCorrupt(() => pack.read(offset))
      if (data && hashOf(type, data) === hash) return data
    }
    return undefined
  }

  #loadPacks(): void {
    const packs = new Map<string, Pack>()
    for (const name of packsIn(this.#folder)) {
      const base = join(this.#folder, 'pack', name)
      const stats = statOf(`${base}.pack`)
      if (!stats) continue
      const key = `${name} ${stats.size} ${stats.mtimeMs}`
      const pack = this.#packs.get(key) ?? openWhole(base, stats.size)
      if (pack) packs.set(key, pack)
    }
    this.#packs = packs
  }
}

export function missing(repository: string, what: string): BelayError {
  const message = `The snapshot store ${repository} no longer has ${what}: it was deleted or damaged. No file was changed.`
  return new BelayError('snapshot-missing', `${message} Changes from now on can be undone.`)
}

function openWhole(base: string, size: number): Pack | undefined {
  const pack = Pack.open(base)
  const file = openSync(`${base}.pack`, 'r')
  try {
    return pack?.checksum.equals(bytesAt(file, Math.max(size - 20, 0), 20)) ? pack : undefined
  } finally {
    closeSync(file)
  }
}

function unlessCorrupt(decode: () => Buffer): Buffer | undefined {
  try {
    return decode()
  } catch (error) {
    if (error instanceof Error && 'syscall' in error) throw error
    return undefined
  }
}

function packsIn(objects: string): string[] {
  return namesIn(join(objects, 'pack')).flatMap((name) => (name.endsWith('.idx') ? [name.slice(0, -4)] : []))
}

function loosePath(objects: string, hash: string): string {
  return `${objects}/${hash.slice(0, 2)}/${hash.slice(2)}`
}

function inFolder(path: string, create: () => void): void {
  try {
    create()
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    create()
  }
}
