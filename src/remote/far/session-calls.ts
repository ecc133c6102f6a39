// The near side sends a call's baseline, its work and its reading together, without waiting. This puts them in order.

import type { Baseline, CallChanges } from '../../messages/index.ts'
import { BelayError, LINK_DOWN } from '../../messages/index.ts'
import { atMost, warn } from '../../scope/index.ts'
import type {
  CallDescription,
  LogOptions,
  LogPosition,
  LogReading,
  OpenedLog,
  Reading,
  UndoOperations,
} from '../../snapshot/index.ts'
import { type Change, type EarlyReading, type EarlySummary, namesOf, type Params } from '../protocol.ts'
import type { NamedBaselines } from './baselines.ts'

/** As long as a turn on this machine waits for the sweep of a small worktree. */
const SWEEP_WAIT_MS = 500

/** A session's snapshots, in one worktree. */
export interface SessionFiles {
  operations: UndoOperations
  baselines: NamedBaselines
}

interface Expected {
  files: SessionFiles
  reading: Reading
  isEarly: boolean
  answer: Promise<EarlyReading | null>
  give(answer: Promise<EarlyReading | null> | null): void
  /** Whether a change has come since. */
  hasChange: boolean
  isGiven: boolean
}

/** The calls of one session that are open on this connection. */
export class SessionCalls {
  readonly #open = new Map<string, SessionFiles>()
  /** The changes that are under way, with their signals. */
  readonly #running = new Map<Promise<unknown>, AbortSignal>()
  #prepared: Promise<unknown> = Promise.resolve()
  #preparing = 0
  #lastChange = 0
  /** The start of the turn's log. */
  #log: LogPosition | undefined
  #expected: Expected | undefined

  /** Whether it holds nothing that a later request needs. */
  get isIdle(): boolean {
    return this.#open.size + this.#running.size + this.#preparing === 0 && !this.#expected
  }

  beginCall(files: SessionFiles, call: CallDescription, name: string): Promise<void> {
    this.#open.set(name, files)
    const begun = files.baselines.begin(name, call)
    // If not even a failure could be stored, the call must not run.
    this.#prepare(begun.catch(() => this.#open.delete(name)))
    return begun
  }

  beginSweep({ operations }: SessionFiles, id: string): Promise<void> {
    const isSmall = operations.isSmall()
    const begun = operations.beginSweep(id)
    this.#prepare(isSmall.then((waits) => (waits ? atMost(SWEEP_WAIT_MS, begun) : undefined)))
    return begun
  }

  async openLog({ operations }: SessionFiles, options: LogOptions): Promise<OpenedLog> {
    const opening = operations.openLog(options).then((opened) => {
      if ('position' in opened) this.#log = opened.position
      return opened
    })
    this.#prepare(opening)
    return opening
  }

  async catchUp(): Promise<void> {
    await this.#prepared
  }

  /** Does work that may change files, once all baselines that were asked for before it have been taken. */
  async change<Value>({ number, baselines }: Change, signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
    this.#lastChange = number
    if (this.#expected) this.#expected.hasChange = true
    const done = this.#prepared.then(() => {
      signal.throwIfAborted()
      if (baselines.every((name) => this.#open.has(name))) return work()
      throw new BelayError(
        LINK_DOWN.unreachable,
        'The call could not be recorded for undo, so it did not run. Try again.',
      )
    })
    this.#running.set(done, signal)
    try {
      return await done
    } finally {
      this.#running.delete(done)
      if (this.#running.size === 0) this.#answerEarly()
    }
  }

  /** Work that has been cancelled is waited for, since the near side may have given up on it and be asking already. */
  async read({ baselines }: SessionFiles, reading: Reading): Promise<LogReading | CallChanges> {
    const cancelled = [...this.#running].flatMap(([done, { aborted }]) => (aborted ? [done] : []))
    await Promise.allSettled([this.#prepared, ...cancelled])
    return baselines.read(this.#withTrueStart(reading))
  }

  expectReading(files: SessionFiles, reading: Reading, isEarly: boolean): Promise<EarlyReading | null> {
    this.#expected?.give(null)
    let give: Expected['give'] = () => {}
    const answer = new Promise<EarlyReading | null>((resolve) => (give = resolve))
    this.#expected = { files, reading, isEarly, answer, give, hasChange: false, isGiven: false }
    return answer
  }

  async expectSummary({ earlier, limits, maxChanges }: Params<'expectSummary'>): Promise<EarlySummary | null> {
    const expected = this.#expected
    const { value } = (await expected?.answer) ?? {}
    if (!expected || !value) return null
    const added = ('patches' in value ? value.patches : [value]).map(({ changes }) => changes)
    const patches = [...earlier, ...added]
    const count = patches.flat().length
    return count > 0 && count <= maxChanges
      ? { added, summary: await expected.files.operations.diffWithin(patches, limits) }
      : null
  }

  /** The near side has stored the patches of these baselines, or their calls never ran. */
  end(baselines: readonly Baseline[]): void {
    for (const name of namesOf(baselines)) this.#open.delete(name)
  }

  isOpen(name: string): boolean {
    return this.#open.has(name)
  }

  /**
   * The turn has ended, or the link has. Once all work has ended too, this stores what the calls that are still open
   * have changed, since it may be long before they are asked about.
   */
  endTurn(): Promise<void> {
    const expected = this.#expected
    this.#expected = undefined
    const keeping = this.#keep(expected, [...this.#open]).catch((error: unknown) => warn('Keeping a patch', error))
    this.#prepare(keeping)
    expected?.give(null)
    return this.catchUp()
  }

  async #keep(expected: Expected | undefined, open: [string, SessionFiles][]): Promise<void> {
    if (open.length === 0) return
    const lastChange = this.#lastChange
    await Promise.allSettled([this.#prepared, ...this.#running.keys()])
    const together = expected ? baselinesOf(expected.reading) : []
    if (expected && together.length > 0 && namesOf(together).every((name) => this.isOpen(name))) {
      const early = await expected.answer
      const { baselines } = expected.files
      baselines.keep(
        together,
        early?.after === lastChange ? early.value : await baselines.read(this.#withTrueStart(expected.reading)),
      )
      this.end(together)
    }
    // Any others belong to calls that declared paths of their own.
    for (const [named, { baselines }] of open.filter(([name]) => this.isOpen(name))) {
      const own = [{ named, since: Date.now() }]
      baselines.keep(own, await baselines.read({ operation: 'endCalls', args: [own, ''] }))
      this.end(own)
    }
  }

  /** A near side that did not wait for the log knows only that it began after the connection did. */
  #withTrueStart(reading: Reading): Reading {
    if (reading.operation !== 'readLog' || reading.args[0].id !== this.#log?.id) return reading
    const [position, ...rest] = reading.args
    return { ...reading, args: [{ ...position, since: Math.max(position.since, this.#log.since) }, ...rest] }
  }

  #answerEarly(): void {
    const expected = this.#expected
    if (!expected?.isEarly || !expected.hasChange || expected.isGiven) return
    expected.isGiven = true
    const after = this.#lastChange
    // After a failure, the near side asks again, and then hears why.
    const reading = this.read(expected.files, expected.reading).then((value) => ({ after, value }))
    expected.give(reading.catch(() => null))
  }

  #prepare(work: Promise<unknown>): void {
    this.#preparing++
    this.#prepared = Promise.all([this.#prepared, work.catch(() => {})]).then(() => this.#preparing--)
  }
}

function baselinesOf({ operation, args }: Reading): readonly Baseline[] {
  return operation === 'readLog' ? args[2] : args[0]
}
