import type { CommandNeeds } from '../../executor/index.ts'
import type { Baseline, CallChanges } from '../../messages/index.ts'
import { isLinkDown, newId } from '../../messages/index.ts'
import { isPrivileged, isSetIdHere } from '../../process/index.ts'
import type { FollowUp, Lease } from '../../record/index.ts'
import { detached } from '../../scope/index.ts'
import type { LogPosition, Reading, SnapshotTracker, UndoOperations } from '../../snapshot/index.ts'
import { withDoubts } from './crashed-calls.ts'
import { dueFollowUps, findingsOf, withFollowUp } from './follow-ups.ts'
import { doWithoutLog, type Recording } from './mode.ts'
import type { RecordedTurn, StepTrees } from './step-trees.ts'

export interface TurnLogOptions {
  operations: UndoOperations
  turn: RecordedTurn
  trees: StepTrees
  lease: Lease | undefined
  tracker: Pick<SnapshotTracker, 'worktree' | 'far'>
  recording: Recording
}

/** The message and the calls that a patch belongs to. */
export interface PatchPlace {
  messageId: string
  calls: string[]
}

interface OpenLog {
  position: LogPosition
  blocksPrivileges: boolean
}

/** The write log of one turn. All of its commands write to it, and it is read as each ends. */
export class TurnLog {
  /** Whether a command was left running, so that the log may grow between calls. */
  hasBackground = false
  readonly #options: TurnLogOptions
  #opening: Promise<OpenLog | undefined> | undefined
  #log: OpenLog | undefined
  #sweep: { id: string; begun: Promise<unknown> } | undefined
  #place: PatchPlace = { messageId: '', calls: [] }
  /** Readings go one at a time, since each begins where the last ended. */
  #readings: Promise<unknown> = Promise.resolve()
  #freeing: Promise<unknown> = Promise.resolve()
  #isFinished = false
  #closed = false
  readonly #touched = new Set<string>()
  readonly #earlier: Promise<unknown>

  constructor(options: TurnLogOptions) {
    this.#options = options
    const due = options.lease ? dueFollowUps(options.lease.record) : []
    this.#earlier = Promise.all(due.map(([id, followUp]) => this.#collect(id, followUp)))
    // A connection's first log takes a round trip, which then passes while the model replies.
    if (options.tracker.far && options.recording !== 'compare') this.#openOnce().catch(() => {})
  }

  /** Returns the id of the log to start a command under, or `undefined` if it has to run without. */
  async admit(needs: CommandNeeds, place: PatchPlace, isAlone: boolean): Promise<string | undefined> {
    if (this.#options.recording === 'compare' || needs.privileged) return undefined
    const { worktree, far } = this.#options.tracker
    // A far log ends with its connection. Unless another call is still open, all of it has been read, and it can go.
    if (this.#log && far && !far.isLogOpen(this.#log.position.id) && isAlone) this.#drop()
    const log = await this.#openOnce()
    const isSetId = (program: string): boolean => (far ? far.isSetId(program) : isSetIdHere(program, worktree))
    // A stop does not wait for a call that it skips, so the turn's log may have been handed on by now.
    if (this.#isFinished) return undefined
    if (!log || (log.blocksPrivileges && isPrivileged(needs.programs, isSetId))) return undefined
    const isSameStep = place.messageId === this.#place.messageId
    this.#place = { ...place, calls: [...(isSameStep ? this.#place.calls : []), ...place.calls] }
    this.#sweep ??= this.#beginSweep()
    log.position = { ...log.position, sweep: this.#sweep.id }
    this.#remember()
    await this.#options.trees.waitIfSmall(this.#sweep.begun)
    return log.position.id
  }

  /** What will be asked for the patches of some calls: by `read`, or without `readsLog`, of their baselines alone. */
  readingOf(text: string, baselines: readonly Baseline[], readsLog: boolean): Reading | undefined {
    if (readsLog && this.#log) return { operation: 'readLog', args: [this.#log.position, text, baselines] }
    return baselines.length > 0 ? { operation: 'endCalls', args: [baselines, text] } : undefined
  }

  /**
   * Hands `store` the patches of all that has been logged since the last reading, along with what `baselines` find.
   * They and the new position go into one write, so that a crash neither loses nor repeats a patch.
   */
  read(text: string, baselines: readonly Baseline[], store: (patches: CallChanges[]) => void): Promise<void> {
    const { operations, lease, tracker } = this.#options
    const reading = this.#readings.then(async () => {
      const log = this.#log
      if (!log) return store(baselines.length > 0 ? [await operations.endCalls(baselines, text)] : [])
      const found = await detached(() => operations.readLog(log.position, text, baselines))
      const { patches, next, touched, isDead, unfinished } = found
      if (this.#closed) return
      const hasMoved = next.segment > log.position.segment
      // A far side may have been killed with its recorder, and be read only long after.
      store(tracker.far ? patches.flatMap((patch) => withDoubts(patch, new Set(unfinished))) : patches)
      for (const folder of touched) this.#touched.add(folder)
      log.position = next
      this.#place = { ...this.#place, calls: [] }
      if (isDead) this.#drop()
      else this.#remember()
      if (hasMoved) this.#free(() => operations.trimLog(next), lease)
    })
    this.#readings = reading.catch(() => {})
    return reading
  }

  /**
   * Call it after the last reading. What is still to come of the turn goes to the record, for whoever needs it next.
   * `isUnread` says that the reading failed, so the log stays in the record as that of a turn that was cut off.
   */
  async finish(isStopped: boolean, isUnread = false): Promise<void> {
    this.#isFinished = true
    const { operations, turn, trees } = this.#options
    const [log, sweep, { messageId }] = [this.#log, this.#sweep, this.#place]
    if (log && !isUnread) {
      const { sweep: _, ...position } = log.position
      const late = { kind: 'late-log', messageId, runId: turn.runId, position } as const
      this.#edit(log.position.id, this.hasBackground ? late : undefined)
    }
    if (sweep) {
      const followUp = { kind: 'sweep' as const, messageId, endedAt: Date.now(), touched: [...this.#touched] }
      this.#edit(sweep.id, followUp)
      if (isUnread) return
      const ending = isStopped
        ? operations.endSweep(sweep.id, followUp.endedAt).catch(() => {})
        : this.#collect(sweep.id, followUp)
      if (!isStopped) await trees.waitIfSmall(ending)
    }
    if (isStopped) return
    await trees.waitIfSmall(this.#earlier)
    if (!this.#options.tracker.far) await this.#freeing
  }

  close(): void {
    this.#closed = true
    this.#opening?.then((log) => log && this.#options.operations.closeLog(log.position)).catch(() => {})
  }

  /** A log that could not be opened because the link was down is tried again for the next command. */
  #openOnce(): Promise<OpenLog | undefined> {
    this.#opening ??= this.#open().catch((error: unknown) => {
      if (isLinkDown(error)) this.#opening = undefined
      throw error
    })
    return this.#opening
  }

  async #open(): Promise<OpenLog | undefined> {
    const opened = await detached(() => this.#options.operations.openLog({}))
    // A runtime that insists on the log has checked for one as it started. From then on, comparing is better than nothing.
    if ('position' in opened) this.#log = opened
    else doWithoutLog('auto', opened.unavailable)
    return this.#log
  }

  /** Lets go of a log whose recorder has died. The next command opens another. */
  #drop(): void {
    if (!this.#log) return
    const { position } = this.#log
    this.#edit(position.id, undefined)
    this.#options.operations.closeLog(position).catch(() => {})
    this.#log = undefined
    this.#opening = undefined
  }

  #beginSweep(): { id: string; begun: Promise<unknown> } {
    const id = newId('sweep')
    this.#edit(id, { kind: 'sweep', messageId: this.#place.messageId })
    return { id, begun: detached(() => this.#options.operations.beginSweep(id)).catch(() => {}) }
  }

  async #collect(id: string, followUp: FollowUp): Promise<void> {
    const { operations, turn, lease } = this.#options
    // It rejects only if the link is down. The follow-up then stays in the record.
    const found = await detached(() => findingsOf(id, followUp, turn.messages, operations)).catch(() => undefined)
    if (!found || this.#closed) return
    const { messageId, parts, next, free } = found
    if (messageId) for (const part of parts) turn.emit({ type: 'part', messageId, part })
    this.#edit(id, next)
    this.#free(free, parts.length > 0 ? lease : undefined)
  }

  /** Frees disk, once `lease` has stored what was made from it. */
  #free(free: () => Promise<void>, lease: Lease | undefined): void {
    const freed = Promise.resolve(lease?.flush()).then(() => detached(free))
    this.#freeing = Promise.all([this.#freeing, freed.catch(() => {})])
  }

  #remember(): void {
    const position = this.#log?.position
    if (position) this.#edit(position.id, { kind: 'log', position, runId: this.#options.turn.runId, ...this.#place })
  }

  #edit(id: string, followUp: FollowUp | undefined): void {
    if (!this.#closed) this.#options.lease?.edit((record) => withFollowUp(record, id, followUp))
  }
}
