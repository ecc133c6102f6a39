import type { Baseline, BelayError } from '../../messages/index.ts'
import { appliedPatches, isLinkDown, LINK_DOWN, SUMMARY_LIMITS, turnAround } from '../../messages/index.ts'
import type { Lease } from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'
import type { FarFiles, Reading } from '../../snapshot/index.ts'
import { BATCH_CHANGES } from '../diffs.ts'
import type { RecordedTurn } from './step-trees.ts'

/**
 * Any call may be its turn's last, so the turn's summary is asked for along with each patch, which saves a round trip.
 * That is done only while the turn has at most this many changes.
 */
const FEW_CHANGES = 8

const NOT_YET_KNOWN =
  'What this turn last changed is not known yet. It is collected, and can be undone, once the workspace is back.'

/** What recording a turn takes in addition when its files are behind a link, which is slow and may go down. */
export class FarTurn {
  readonly #files: FarFiles
  readonly #turn: RecordedTurn
  readonly #lease: Lease | undefined
  /** The baselines whose patches are on their way to the store. */
  readonly #storing = new Set<readonly Baseline[]>()
  /** The readings that failed because the link was down, oldest first, each with its error. */
  #owed: { error: BelayError; again(): Promise<void> }[] = []

  constructor(files: FarFiles, turn: RecordedTurn, scope: Scope, lease: Lease | undefined) {
    this.#files = files
    this.#turn = turn
    this.#lease = lease
    scope.onStop(({ mode }) => mode === 'force' && this.#expectSummary(BATCH_CHANGES))
  }

  /** Whether a patch is still to be written. The record then keeps what it is made from, as after a crash. */
  get isBehind(): boolean {
    return this.#owed.length > 0
  }

  /** Rejects if the workspace cannot be reached. */
  reach(): Promise<void> {
    return this.#files.reach()
  }

  /** If `error` says that the link is down, keeps `again` for `catchUp`, and returns true. */
  postpone(error: unknown, again: () => Promise<void>): boolean {
    if (isLinkDown(error)) this.#owed.push({ error, again })
    return isLinkDown(error)
  }

  /** Tries the postponed readings again, in order, until one fails. */
  async catchUp(): Promise<void> {
    const owed = this.#owed
    this.#owed = []
    for (const reading of owed) {
      if (this.isBehind) this.#owed.push(reading)
      else await reading.again()
    }
  }

  /** A call that ran before an earlier one's patch was made would get into that patch. */
  assertCaughtUp(): void {
    if (this.#owed[0]) throw this.#owed[0].error
  }

  /** Call it just before a call runs. `throughLink` says that all calls of the reading reach the files only that way. */
  async beforeCall(reading: Reading | undefined, throughLink: boolean): Promise<void> {
    if (reading) this.#files.expectReading(reading, throughLink)
    if (reading && throughLink) this.#expectSummary(FEW_CHANGES)
    if (!throughLink) await this.#files.catchUp()
  }

  /** Frees baselines once the record has their patches. */
  forget(baselines: readonly Baseline[]): void {
    if (baselines.length === 0) return
    this.#storing.add(baselines)
    Promise.resolve(this.#lease?.flush()).then(
      () => this.#storing.delete(baselines) && this.#files.forget(baselines),
      () => {},
    )
  }

  /** `isSettled` says that the turn has waited for all its readings. */
  close(isSettled: boolean): void {
    const { code = LINK_DOWN.unreachable, message = 'The workspace has not answered.' } = this.#owed[0]?.error ?? {}
    if (this.isBehind || !isSettled) this.#turn.emit({ type: 'notice', code, message: `${NOT_YET_KNOWN} ${message}` })
    this.#files.endTurn([...this.#storing].flat())
  }

  /** The end of a turn would otherwise wait for its summary after it has waited for its last patch. */
  #expectSummary(maxChanges: number): void {
    const { messages } = this.#turn
    const patches = appliedPatches(turnAround(messages, messages.at(-1)?.id ?? '')).map(({ changes }) => changes)
    if (patches.flat().length <= maxChanges) this.#files.expectSummary(patches, SUMMARY_LIMITS, maxChanges)
  }
}
