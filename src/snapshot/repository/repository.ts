import { createHash } from 'node:crypto'
import { chmodSync, existsSync, mkdirSync, rmSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { namesIn, statOf } from '../files.ts'
import type { Snapshot } from '../git/folders.ts'
import { FILE } from '../git/modes.ts'
import { isHash, missing, Objects } from '../git/objects.ts'
import { writeTree } from '../git/trees.ts'
import { claimed } from './claims.ts'

const FOLDERS = ['objects/pack', 'refs/sessions', 'claims', 'drafts']
/** Refs stay files of their own, so that adding and removing them needs no lock. */
const CONFIG = '[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n\tpackRefs = false\n'

/** The bare git repository of one worktree. What a session keeps is a folder of refs, each named after its object. */
export class Repository {
  readonly path: string
  readonly thread: string
  readonly objects: Objects

  constructor(path: string, thread: string) {
    this.path = path
    this.thread = thread
    this.objects = new Objects(path, thread)
  }

  /** Nothing is pruned while `work` runs. Whatever is missing of the repository is made first. */
  use<T>(work: () => T, purpose: 'use' | 'prune' = 'use'): T {
    if (![...FOLDERS, 'HEAD'].every((name) => existsSync(`${this.path}/${name}`))) this.#create()
    return claimed(this.path, this.thread, purpose, () => {
      this.objects.begin()
      const result = work()
      this.objects.flush()
      return result
    })
  }

  keepBlobs(owner: string, blobs: Iterable<string | undefined>): void {
    const hashes = [...new Set(blobs)].filter(isHash)
    const bundle = (): string =>
      writeTree(
        this.objects,
        hashes.map((hash) => ({ name: hash, mode: FILE, hash })),
      )
    for (const hash of hashes.length > 2 ? [bundle()] : hashes) this.#pin(owner, hash, hash)
  }

  keepSnapshot(owner: string, { tree, shape }: Snapshot): void {
    if (tree) this.#pin(owner, tree, tree)
    const name = `${tree}-${shape}`
    if (!this.#pin(owner, name, shape)) utimesSync(join(this.#refsOf(owner), name), new Date(), new Date())
  }

  /** The latest snapshot with this tree: the owner's, or else anyone's. */
  snapshotOf(owner: string, tree: string): Snapshot {
    for (const folder of [this.#refsOf(owner), ...this.#owners()]) {
      const age = (name: string): number => statOf(join(folder, name))?.mtimeMs ?? 0
      const names = namesIn(folder).filter((name) => name.startsWith(`${tree}-`))
      const [latest] = names.sort((a, b) => age(b) - age(a))
      if (latest) return { tree, shape: latest.slice(41) }
    }
    throw missing(this.path, `the snapshot ${tree}`)
  }

  share(owner: string, other: string): void {
    for (const name of namesIn(this.#refsOf(owner))) this.#pin(other, name, name.slice(-40))
  }

  release(owner: string): void {
    rmSync(this.#refsOf(owner), { recursive: true, force: true, maxRetries: 3 })
  }

  pins(): { ref: string; hash: string }[] {
    return this.#owners().flatMap((folder) =>
      namesIn(folder).map((name) => ({ ref: join(folder, name), hash: name.slice(-40) })),
    )
  }

  /** Says whether the pin is new. */
  #pin(owner: string, name: string, hash: string): boolean {
    const ref = `${this.#refsOf(owner)}/${name}`
    if (statOf(ref)?.size) return false
    this.objects.flush()
    this.objects.writeFile(ref, `${hash}\n`)
    return true
  }

  #owners(): string[] {
    const sessions = join(this.path, 'refs', 'sessions')
    return namesIn(sessions).map((name) => join(sessions, name))
  }

  /** An id may hold characters that a ref may not. */
  #refsOf(owner: string): string {
    return `${this.path}/refs/sessions/${createHash('sha256').update(owner).digest('hex').slice(0, 24)}`
  }

  #create(): void {
    for (const name of FOLDERS) mkdirSync(join(this.path, name), { recursive: true, mode: 0o700 })
    chmodSync(this.path, 0o700)
    claimed(this.path, this.thread, 'use', () => {
      this.objects.writeFile(join(this.path, 'config'), CONFIG)
      this.objects.markSound()
      this.objects.writeFile(join(this.path, 'HEAD'), 'ref: refs/heads/main\n')
    })
  }
}
