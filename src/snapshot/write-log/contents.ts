import { closeSync, openSync, readFileSync } from 'node:fs'
import { statOf } from '../files.ts'
import { bytesAt } from '../git/pack-reader.ts'
import type { PathState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import { segmentFile } from './format.ts'
import type { History, Located } from './history.ts'

/** Hashes the content that a log points to, and puts it in the store. */
export class Contents {
  readonly #worktree: Worktree
  readonly #log: string
  readonly #moved: History['moved']
  readonly #dataFiles = new Map<number, number>()
  readonly #ofMoved = new Map<string, Omit<NonNullable<PathState>, 'mode'>>()
  #movedBytes = 0

  constructor(worktree: Worktree, log: string, moved: History['moved']) {
    this.#worktree = worktree
    this.#log = log
    this.#moved = moved
  }

  stateOf(saved: Located | undefined): PathState {
    if (!saved) return undefined
    const { mode, segment, data, file, moved, gap, hash } = saved
    if (hash) return { mode, hash }
    if (moved) return { ...this.#contentOfMoved(moved), mode }
    if (gap) return { mode, gap }
    const bytes = data
      ? this.#dataAt(segment, data)
      : file !== undefined && readFileSync(segmentFile(this.#log, segment, file))
    return bytes ? { mode, hash: this.#worktree.objects.put('blob', bytes) } : { mode }
  }

  close(): void {
    for (const fd of this.#dataFiles.values()) closeSync(fd)
  }

  #dataAt(segment: number, [offset, length]: [number, number]): Buffer {
    if (length === 0) return Buffer.alloc(0)
    const fd = this.#dataFiles.get(segment) ?? openSync(segmentFile(this.#log, segment, 'data'), 'r')
    this.#dataFiles.set(segment, fd)
    const bytes = bytesAt(fd, offset, length)
    if (bytes.length < length) throw new Error('the write log has lost some of its content')
    return bytes
  }

  /** Both ends of a move get the same content, so a later edit of the file moves back with it. */
  #contentOfMoved(id: string): Omit<NonNullable<PathState>, 'mode'> {
    let content = this.#ofMoved.get(id)
    if (!content) {
      const place = this.#moved.get(id)
      const state = typeof place === 'string' ? this.#readLive(place) : this.stateOf(place)
      content = state?.hash ? { hash: state.hash } : { gap: state?.gap ?? { reason: 'unreadable', stamp: id } }
      this.#ofMoved.set(id, content)
    }
    return content
  }

  #readLive(path: string): PathState {
    const worktree = this.#worktree
    const size = statOf(worktree.absolute(path))?.size ?? 0
    if (size <= worktree.limits.maxFileBytes && this.#movedBytes + size > worktree.limits.maxLoggedBytes)
      return { mode: 0, gap: { reason: 'too-many-files', stamp: path } }
    const state = worktree.stateAt(path)
    if (state?.hash) this.#movedBytes += size
    return state
  }
}
