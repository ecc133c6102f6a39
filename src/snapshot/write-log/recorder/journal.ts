import { join } from 'node:path'
import type { Uncovered } from '../../../messages/index.ts'
import { messageOf } from '../../../messages/index.ts'
import { thisProcess } from '../../../process/identity.ts'
import { headOver } from '../../git-state/head.ts'
import { type LogRecord, logsOf } from '../format.ts'
import type { Cut, LogSettings, Missed } from '../protocol.ts'
import { SegmentWriter } from './segment.ts'

/** On a full disk, this many paths are named. */
const MAX_UNSAVED = 20

/** The segments of one log. A segment begins with its first record, so a command that writes nothing costs nothing. */
export class Journal {
  readonly #path: string
  readonly #worktree: string
  /** The messages that this segment has already been given. */
  readonly #said = new Set<string>()
  #current: SegmentWriter | undefined
  #closed = 0
  #unsaved: Missed[] = []

  constructor({ id, target }: LogSettings) {
    this.#path = join(logsOf(target.repository, target.owner), id)
    this.#worktree = target.worktree
  }

  get segment(): SegmentWriter {
    this.#current ??= new SegmentWriter(this.#path, this.#closed, this.#start())
    return this.#current
  }

  /** Notes, once, something that undo cannot take back. */
  miss(uncovered: Uncovered, isLoss: boolean): void {
    if (this.#said.has(uncovered.message)) return
    this.#said.add(uncovered.message)
    this.guard(uncovered.path, () => this.store({ at: 'missed', uncovered, isLoss }))
  }

  /** Adds a record, and returns once it would outlast the recorder. */
  store(record: LogRecord): void {
    this.segment.add(record)
    this.segment.flush()
  }

  /** Runs `work`, and notes its failure. The command goes on, since it may be the one that frees a full disk. */
  guard(path: string | undefined, work: () => void): void {
    try {
      work()
    } catch (error) {
      const what = path === undefined || this.#unsaved.length === MAX_UNSAVED ? 'other files' : path
      const message = `The write log could not save ${what} (${messageOf(error)}), so that change cannot be undone.`
      const uncovered: Uncovered = { ...(what === path && { path }), reason: 'snapshot-failed', message }
      if (this.#unsaved.length <= MAX_UNSAVED) this.#unsaved.push({ at: 'missed', uncovered, isLoss: true })
    }
  }

  flush(): void {
    this.guard(undefined, () => this.#current?.flush())
  }

  /** Closes the segment, if one has begun. */
  cut(): Cut {
    this.flush()
    try {
      for (const missed of this.#unsaved) this.store(missed)
      this.#unsaved = []
    } catch {
      // They go to Belay with the answer, and are tried again at the next cut.
    }
    const segment = this.#current
    this.#current = undefined
    this.#said.clear()
    if (segment) this.#closed++
    this.guard(undefined, () => segment?.close())
    return { segments: this.#closed, missed: this.#unsaved }
  }

  #start(): LogRecord {
    const over = headOver(this.#worktree, 'file')
    return { at: 'start', recorder: thisProcess(), heads: over ? { [over.repository]: over.head } : {} }
  }
}
