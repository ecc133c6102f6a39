import { createHash, hash as hashAtOnce, randomUUID } from 'node:crypto'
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
import { constants, inflateSync } from 'node:zlib'
import { type BelayError, NothingChangedError } from '../../messages/index.ts'
import { codeOf, ifPresent } from '../errors.ts'
import { namesIn, readTextOrEmpty, statOf } from '../files.ts'
import { bytesAt, type ObjectType, Pack } from './pack-reader.ts'
import { compress, PackWriter } from './pack-writer.ts'

/** An operation stores this many objects as loose files, and any further ones in a pack. */
const MAX_LOOSE = 128
/** The pack writer uses only the 31-bit offsets of the index format, so a pack must stay well under 2 GiB. */
const MAX_PACK_BYTES = 2 ** 29
/** The writer keeps a pack's index in memory. */
const MAX_PACK_OBJECTS = 20_000
const MAX_COPIED_BYTES = 4_000
const MAX_LINKED_INDEX_BYTES = 64 * 2 ** 20

export function hashOf(type: ObjectType, data: Buffer): string {
  const header = `${type} ${data.length}\0`
  // Copying a small object is cheaper than a `Hash`, whose native memory is freed only by a full garbage collection.
  if (data.length <= MAX_COPIED_BYTES) return hashAtOnce('sha1', Buffer.concat([Buffer.from(header), data]))
  return createHash('sha1').update(header).update(data).digest('hex')
}

export function isHash(text: unknown): text is string {
  return typeof text === 'string' && /^[0-9a-f]{40}$/.test(text)
}

/** The objects of a snapshot repository, in git's own formats. */
export class ObjectStore {
  /**
   * The text of the `damage` file: a random id, then one line for each object that was found to be lost. A thread that
   * sees it change drops its scanner's cache, which may refer to lost objects.
   */
  damageLog = ''
  readonly repositoryPath: string
  readonly #folder: string
  readonly #threadId: string
  #packs = new Map<string, Pack>()
  #writer: PackWriter | undefined
  /** The `objects` folder of the user's repository, while `linkFrom` is in effect. */
  #userObjects: string | undefined
  /** True from the first lost object until the next packing. Meanwhile `has` reads each object to verify it. */
  isDamaged = false
  #added = 0
  #drafts = 0

  constructor(repository: string, threadId: string) {
    this.repositoryPath = repository
    this.#folder = join(repository, 'objects')
    this.#threadId = threadId
  }

  /** Starts an operation. Reloads the packs, because another thread may have packed or pruned since the last one. */
  begin(): void {
    this.#writer = undefined
    this.#userObjects = undefined
    this.#added = 0
    this.damageLog = readTextOrEmpty(`${this.repositoryPath}/damage`)
    this.isDamaged = this.damageLog.includes('\n')
    this.#loadPacks()
  }

  has(hash: string): boolean {
    if (this.#writer?.has(hash)) return true
    if (this.isDamaged) return Boolean(this.#readVerified('blob', hash) ?? this.#readVerified('tree', hash))
    const bytes = Buffer.from(hash, 'hex')
    for (const pack of this.#packs.values()) if (pack.has(bytes)) return true
    // A power cut can leave an empty file.
    return Boolean(statOf(loosePath(this.#folder, hash))?.size)
  }

  put(type: ObjectType, data: Buffer): string {
    const hash = hashOf(type, data)
    if (this.has(hash) || (!this.isDamaged && this.#linkLoose(hash))) return hash
    if (++this.#added <= MAX_LOOSE) {
      const whole = Buffer.concat([Buffer.from(`${type} ${data.length}\0`), data])
      this.writeFile(loosePath(this.#folder, hash), compress(whole))
    } else {
      this.#writer ??= new PackWriter(this.#nextDraftPath())
      this.#writer.add(hash, type, data)
      if (this.#writer.size > MAX_PACK_BYTES || this.#writer.count >= MAX_PACK_OBJECTS) this.flush()
    }
    return hash
  }

  /** Returns exactly the bytes that were stored. If they are lost, logs that and throws `snapshot-missing`. */
  read(type: ObjectType, hash: string): Buffer {
    if (this.#writer?.has(hash)) this.flush()
    const data = isHash(hash) ? this.#readVerified(type, hash) : undefined
    if (data) return data
    if (isHash(hash)) appendFileSync(join(this.repositoryPath, 'damage'), `\n${hash}`, { mode: 0o600 })
    throw missingError(this.repositoryPath, hash)
  }

  /** A blob's size. Where a header gives it, the content is neither read nor verified. */
  sizeOf(hash: string): number {
    for (const pack of isHash(hash) ? this.#packs.values() : []) {
      const size = unlessCorrupt(() => pack.sizeOf(Buffer.from(hash, 'hex')))
      if (size !== undefined) return size
    }
    const loose = isHash(hash) ? looseSizeOf(loosePath(this.#folder, hash)) : undefined
    return loose ?? this.read('blob', hash).length
  }

  /** Finishes the pack that is being written, so that other threads and processes can read its objects. */
  flush(): void {
    if (!this.#writer) return
    this.#writer.finish(join(this.#folder, 'pack'))
    this.#writer = undefined
    this.#loadPacks()
  }

  /** Until the operation ends, hard-links objects from the user's repository instead of storing copies. */
  linkFrom(userObjects: string): void {
    this.#userObjects = userObjects
    if (this.#packs.size > 0 || this.isDamaged) return
    for (const name of packsIn(userObjects)) {
      const [from, to] = [join(userObjects, 'pack', name), join(this.#folder, 'pack', name)]
      const isSuitable = /^pack-.{40}$/.test(name) && (statOf(`${from}.idx`)?.size ?? 0) < MAX_LINKED_INDEX_BYTES
      if (isSuitable && this.#link(`${from}.pack`, `${to}.pack`)) this.#link(`${from}.idx`, `${to}.idx`)
    }
    this.#loadPacks()
  }

  /** Empties the list of lost objects. Call it only on a store that is new or has just been repacked. */
  clearDamage(): void {
    this.writeFile(join(this.repositoryPath, 'damage'), randomUUID())
  }

  /** Writes a file of the repository atomically, by renaming a draft. */
  writeFile(path: string, data: Buffer | string): void {
    const draft = this.#nextDraftPath()
    writeFileSync(draft, data, { mode: 0o600 })
    withParentFolder(path, () => renameSync(draft, path))
  }

  #nextDraftPath(): string {
    return `${this.repositoryPath}/drafts/${this.#threadId}-${this.#drafts++}`
  }

  #linkLoose(hash: string): boolean {
    const from = this.#userObjects && loosePath(this.#userObjects, hash)
    return Boolean(from && statOf(from)?.size && this.#link(from, loosePath(this.#folder, hash)))
  }

  #link(from: string, to: string): boolean {
    try {
      withParentFolder(to, () => linkSync(from, to))
      return true
    } catch (error) {
      // Hard links cannot cross file systems, so stop trying. The caller stores a copy instead.
      if (codeOf(error) === 'EXDEV') this.#userObjects = undefined
      return false
    }
  }

  /** Reads an object and checks its hash. A damaged loose file is deleted, so that its content can be stored again. */
  #readVerified(type: ObjectType, hash: string): Buffer | undefined {
    const path = loosePath(this.#folder, hash)
    const file = statOf(path) && ifPresent(() => readFileSync(path))
    if (file) {
      const whole = unlessCorrupt(() => inflateSync(file))
      if (whole && createHash('sha1').update(whole).digest('hex') === hash) return whole.subarray(whole.indexOf(0) + 1)
      rmSync(path, { force: true })
    }
    const bytes = Buffer.from(hash, 'hex')
    for (const pack of this.#packs.values()) {
      const data = unlessCorrupt(() => pack.read(bytes))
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
      const pack = this.#packs.get(key) ?? openIfComplete(base, stats.size)
      if (pack) packs.set(key, pack)
    }
    this.#packs = packs
  }
}

export function missingError(repository: string, what: string): BelayError {
  const cause = `The snapshot store ${repository} no longer has ${what}: it was deleted or damaged.`
  const advice = 'Changes from now on can be undone.'
  return new NothingChangedError('snapshot-missing', `${cause} No file was changed. ${advice}`, `${cause} ${advice}`)
}

/** Opens a pack only if it ends with the checksum that its index names, which a truncated pack does not. */
function openIfComplete(base: string, size: number): Pack | undefined {
  const pack = Pack.open(base)
  const file = openSync(`${base}.pack`, 'r')
  try {
    return pack?.checksum.equals(bytesAt(file, Math.max(size - 20, 0), 20)) ? pack : undefined
  } finally {
    closeSync(file)
  }
}

/** The size that a loose blob's header gives, if there is such a file and it can be decoded. */
function looseSizeOf(path: string): number | undefined {
  const file = ifPresent(() => openSync(path, 'r'))
  if (file === undefined) return undefined
  try {
    const start = unlessCorrupt(() => inflateSync(bytesAt(file, 0, 512), { finishFlush: constants.Z_SYNC_FLUSH }))
    const size = /^blob (\d+)\0/.exec(start?.toString('latin1', 0, 32) ?? '')?.[1]
    return size === undefined ? undefined : Number(size)
  } finally {
    closeSync(file)
  }
}

/** Returns `undefined` if the data cannot be decoded. Errors of the file system are still thrown. */
function unlessCorrupt<T>(decode: () => T): T | undefined {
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

function withParentFolder(path: string, create: () => void): void {
  try {
    create()
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    create()
  }
}
