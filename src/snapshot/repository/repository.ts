import { chmodSync, existsSync, linkSync, mkdirSync, rmSync, utimesSync } from 'node:fs'
import { join, relative } from 'node:path'
import { namesIn, readTextOrEmpty, statOf } from '../files.ts'
import type { Snapshot } from '../git/folders.ts'
import { FILE } from '../git/modes.ts'
import { isHash, missingError, ObjectStore } from '../git/objects.ts'
import { writeTree } from '../git/trees.ts'
import { saveForBackups } from './backups.ts'
import { PATIENCE, type Patience, withClaim } from './claims.ts'
import { FORMAT_1_PINS, isCurrentFormat, migrate, PINS } from './format.ts'
import { shortDigest } from './location.ts'

/** Holds the modes of the read-only folders that an undo has made writable for a moment. */
export const MODE_NOTES = 'modes'

/** How many blobs one tree pins. A tree is put together in memory. */
const BUNDLE_SIZE = 5_000

const HEAD = 'ref: refs/heads/main\n'
const FOLDERS = ['objects/pack', FORMAT_1_PINS, 'claims', 'drafts']
/** Refs are never packed into one file, so that adding and removing them needs no lock. */
const CONFIG = '[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n\tpackRefs = false\n'

/**
 * The bare git repository of one worktree. Each session has a folder of refs, called pins, that keep its objects from
 * being pruned. A pin's name ends with the hash of its object.
 */
export class Repository {
  readonly path: string
  readonly threadId: string
  readonly patience: Patience
  readonly objects: ObjectStore

  constructor(path: string, threadId: string, patience: Patience = PATIENCE) {
    this.path = path
    this.threadId = threadId
    this.patience = patience
    this.objects = new ObjectStore(path, threadId)
  }

  /**
   * Runs `work` under a claim, so that no other thread prunes meanwhile. First migrates the repository, and creates
   * any missing part of it.
   */
  use<T>(work: () => T, purpose: 'use' | 'prune' = 'use'): T {
    const isWhole =
      isCurrentFormat(this.path) &&
      FOLDERS.every((name) => existsSync(`${this.path}/${name}`)) &&
      readTextOrEmpty(`${this.path}/HEAD`) === HEAD
    if (!isWhole) this.#create()
    return withClaim(this, purpose, () => {
      this.objects.begin()
      const result = work()
      this.objects.flush()
      return result
    })
  }

  /** A power cut can leave the file empty, and git then refuses the repository. `use` writes it again. */
  hasDamagedHead(): boolean {
    return existsSync(`${this.path}/HEAD`) && readTextOrEmpty(`${this.path}/HEAD`) !== HEAD
  }

  /** Pins blobs for `owner`. More than two are gathered in trees, so that thousands need only one ref. */
  keepBlobs(owner: string, blobs: Iterable<string | undefined>): void {
    const hashes = [...new Set(blobs)].filter(isHash)
    const bundle = (_: unknown, at: number): string =>
      writeTree(
        this.objects,
        hashes.slice(at * BUNDLE_SIZE, (at + 1) * BUNDLE_SIZE).map((hash) => ({ name: hash, mode: FILE, hash })),
      )
    const pinned = hashes.length > 2 ? Array.from({ length: Math.ceil(hashes.length / BUNDLE_SIZE) }, bundle) : hashes
    for (const hash of pinned) this.#pin(owner, hash, hash)
  }

  /** Pins a snapshot for `owner`. An existing pin gets a new time, because `snapshotOf` picks the latest. */
  keepSnapshot(owner: string, { tree, metadata }: Snapshot): void {
    if (tree) this.#pin(owner, tree, tree)
    const name = `${tree}-${metadata}`
    if (!this.#pin(owner, name, metadata)) utimesSync(join(this.#refsOf(owner), name), new Date(), new Date())
  }

  /** The latest snapshot with this tree: the owner's, or else anyone's. */
  snapshotOf(owner: string, tree: string): Snapshot {
    for (const folder of [this.#refsOf(owner), ...this.#ownerFolders()]) {
      const age = (name: string): number => statOf(join(folder, name))?.mtimeMs ?? 0
      const names = namesIn(folder).filter((name) => name.startsWith(`${tree}-`))
      const [latest] = names.sort((a, b) => age(b) - age(a))
      if (latest) return { tree, metadata: latest.slice(41) }
    }
    throw missingError(this.path, `the snapshot ${tree}`)
  }

  share(owner: string, other: string): void {
    for (const name of namesIn(this.#refsOf(owner))) this.#pin(other, name, name.slice(-40))
  }

  /** Takes over the objects of another store, and what it keeps for `owners`. Repeating it does no harm. */
  adopt(other: Repository, owners: readonly string[], folders: readonly string[]): void {
    const refs = owners.map((owner) => relative(this.path, this.#refsOf(owner)))
    for (const folder of ['objects', 'git-objects', 'private', MODE_NOTES, ...refs, ...folders]) {
      linkTree(join(other.path, folder), join(this.path, folder))
    }
  }

  release(owner: string): void {
    saveForBackups(this.path, [this.#refsOf(owner)])
    rmSync(this.#refsOf(owner), { recursive: true, force: true, maxRetries: 3 })
  }

  pins(): { ref: string; hash: string }[] {
    return this.#ownerFolders().flatMap((folder) =>
      namesIn(folder).map((name) => ({ ref: join(folder, name), hash: name.slice(-40) })),
    )
  }

  /** Returns `false` if the pin existed already. */
  #pin(owner: string, name: string, hash: string): boolean {
    const ref = `${this.#refsOf(owner)}/${name}`
    if (statOf(ref)?.size) return false
    this.objects.flush()
    this.objects.writeFile(ref, `${hash}\n`)
    return true
  }

  #ownerFolders(): string[] {
    const sessions = join(this.path, PINS)
    return namesIn(sessions).map((name) => join(sessions, name))
  }

  /** The folder of an owner's refs. The id is hashed because it may hold characters that a ref's name may not. */
  #refsOf(owner: string): string {
    return `${this.path}/${PINS}/${shortDigest(owner)}`
  }

  #create(): void {
    const hadObjects = existsSync(join(this.path, 'objects', 'pack'))
    for (const name of FOLDERS) mkdirSync(join(this.path, name), { recursive: true, mode: 0o700 })
    chmodSync(this.path, 0o700)
    // Another thread may migrate first and begin a long pass, which this one must not wait for.
    withClaim(
      this,
      () => (isCurrentFormat(this.path) ? 'use' : 'prune'),
      () => isCurrentFormat(this.path) || migrate(this.path, this.objects),
    )
    withClaim(this, 'use', () => {
      this.objects.writeFile(join(this.path, 'config'), CONFIG)
      // The damage that a format 1 store has logged still holds.
      if (!existsSync(join(this.path, 'HEAD')) || !hadObjects) this.objects.clearDamage()
      this.objects.writeFile(join(this.path, 'HEAD'), HEAD)
    })
  }
}

/** In reverse order of name, so that a pack arrives before its index. */
function linkTree(from: string, to: string): void {
  for (const name of namesIn(from).sort().reverse()) {
    mkdirSync(to, { recursive: true, mode: 0o700 })
    if (statOf(join(from, name))?.isDirectory()) linkTree(join(from, name), join(to, name))
    else if (!statOf(join(to, name))) linkSync(join(from, name), join(to, name))
  }
}

/** The owner of what a session's plans store for a redo. It is released apart from the session's patches. */
export function plansOf(owner: string): string {
  return `plans\0${owner}`
}
