import { readFileSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import type { GitChange, PathChange, TrashItem } from '../../messages/index.ts'
import { BelayError, changesFile, databaseOf } from '../../messages/index.ts'
import { ifPresent } from '../errors.ts'
import { namesIn } from '../files.ts'
import type { TrashBatch, TrashEntry } from '../undo-port.ts'
import { saveForBackups } from './backups.ts'
import { shortDigest } from './location.ts'
import type { Repository } from './repository.ts'

const KEPT_MS = 30 * 24 * 60 * 60_000

/** What one undo, redo or restore replaced. Each item is the `before` of a change. */
interface StoredBatch {
  at: number
  why: TrashItem['why']
  /** Set on a batch of versions that were not on disk. It is the id of the undo that passed over them. */
  passedOver?: string
  items: { file?: PathChange; git?: GitChange }[]
}

/** One session's trash: a JSON file for each batch, named by the batch's id, and pins that keep the content. */
export class Trash {
  /** Its folder, relative to the repository. */
  readonly folder: string
  readonly #repository: Repository

  static of(repository: Repository, owner: string): Trash {
    return new Trash(repository, shortDigest(owner))
  }

  /** Removes every session's batches that are over 30 days old. */
  static expire(repository: Repository): void {
    for (const name of namesIn(join(repository.path, 'trash'))) {
      const trash = new Trash(repository, name)
      for (const id of trash.#ids()) if (!trash.#read(id)) trash.remove(id)
    }
  }

  private constructor(repository: Repository, name: string) {
    this.#repository = repository
    this.folder = join('trash', name)
  }

  /** The owners under which the batches' content is pinned. */
  get owners(): string[] {
    return this.#ids().map(ownerOf)
  }

  add({ id: undoId, why, passedOver, changes, git }: TrashBatch): void {
    const id = passedOver ? `${undoId}-passed` : undoId
    const files = changes.filter((change) => change.before?.hash && changesFile(change))
    const items = [...files.map((file) => ({ file })), ...git.flatMap((git) => (git.before ? { git } : []))]
    if (items.length === 0 || this.#read(id)) return
    this.#repository.keepBlobs(
      ownerOf(id),
      files.map(({ before }) => before?.hash),
    )
    const batch: StoredBatch = {
      at: this.#read(undoId)?.at ?? Date.now(),
      why,
      passedOver: passedOver && undoId,
      items,
    }
    this.#repository.objects.writeFile(this.#fileOf(id), JSON.stringify(batch))
  }

  /** Removes one batch, or all. Returns the number of items removed. */
  remove(batchId?: string): number {
    let removed = 0
    for (const id of batchId === undefined ? this.#ids() : [batchId]) {
      removed += this.#read(id)?.items.length ?? 0
      saveForBackups(this.#repository.path, [this.#fileOf(id)])
      rmSync(this.#fileOf(id), { force: true })
      this.#repository.release(ownerOf(id))
    }
    return removed
  }

  list(): TrashItem[] {
    const batches = this.#ids().flatMap((id) => {
      const batch = this.#read(id)
      return batch ? { ...batch, id } : []
    })
    return batches.sort(inListOrder).flatMap(({ id, at, why, passedOver, items }) => {
      return items.map(({ file, git }, index) => ({
        id: `${id}.${index}`,
        path: (file ?? git)?.path ?? '',
        at,
        why,
        ...(passedOver && { passedOver: true as const }),
      }))
    })
  }

  /** Each item, and the files of its batch that would belong to the same database, going by their names. */
  items(itemIds: readonly string[]): TrashEntry[] {
    const batches = new Map<string, TrashEntry[]>()
    return itemIds.map((itemId) => {
      const [, id = '', index] = /^(.*)\.(\d+)$/.exec(itemId) ?? []
      const entries = batches.get(id) ?? this.#entriesOf(id)
      batches.set(id, entries)
      const entry = entries[Number(index)]
      if (entry) return entry
      throw new BelayError(
        'trash-not-found',
        `The trash has no item ${JSON.stringify(itemId)}. List the trash for its ids.`,
      )
    })
  }

  #entriesOf(id: string): TrashEntry[] {
    const { items = [] } = (this.#ids().includes(id) && this.#read(id)) || {}
    const byDatabase = new Map<string, PathChange[]>()
    return items.map((item) => {
      if (!item.file) return { ...item, together: [] }
      const database = databaseOf(item.file.path)
      const together = byDatabase.get(database) ?? []
      together.push(item.file)
      byDatabase.set(database, together)
      return { ...item, together }
    })
  }

  #ids(): string[] {
    return namesIn(join(this.#repository.path, this.folder))
  }

  /** Returns `undefined` for a batch that is missing or has expired. */
  #read(id: string): StoredBatch | undefined {
    // A power cut can leave an empty file.
    const text = ifPresent(() => readFileSync(this.#fileOf(id), 'utf8'))
    const batch: StoredBatch | undefined = text ? JSON.parse(text) : undefined
    return batch && Date.now() - batch.at < KEPT_MS ? batch : undefined
  }

  #fileOf(id: string): string {
    return join(this.#repository.path, this.folder, basename(id))
  }
}

/** The latest undo first, as ids sort by time. What it found on disk comes before what it passed over. */
function inListOrder(a: StoredBatch & { id: string }, b: StoredBatch & { id: string }): number {
  const [first, second] = [a.passedOver ?? a.id, b.passedOver ?? b.id]
  if (first !== second) return first < second ? 1 : -1
  return a.passedOver ? 1 : -1
}

function ownerOf(batchId: string): string {
  return `trash\0${batchId}`
}
