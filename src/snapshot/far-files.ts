import type { Baseline, DiffLimits, PathChange } from '../messages/index.ts'
import type { LogPosition } from './undo-port.ts'

/** The operation that gives the patches of some calls once they have ended, with its arguments. */
export type Reading =
  | { operation: 'readLog'; args: [position: LogPosition, text: string, baselines: readonly Baseline[]] }
  | { operation: 'endCalls'; args: [baselines: readonly Baseline[], text: string] }

/**
 * What a tracker offers if its files are behind a link. There each question costs a round trip, so a turn asks ahead.
 * And any operation may fail because the link is down, which loses nothing: it can be asked again later.
 */
export interface FarFiles {
  /** Connects, unless the link is up. */
  reach(): Promise<void>
  /** `beginCall` does not wait for the far side. This does, for a tool that reaches the files in some other way. */
  catchUp(): Promise<void>
  /** A write log ends with the connection that opened it. */
  isLogOpen(id: string): boolean
  /** Whether a program is set-uid on the far side. */
  isSetId(program: string): boolean
  /**
   * Says how the calls that are about to run will be read. If the link is lost, the far side does that by itself. With
   * `isEarly`, it also does so as soon as their requests have ended, and the real question is then answered at once.
   */
  expectReading(reading: Reading, isEarly: boolean): void
  /** Says that `diffWithin` may follow that reading, for `earlier` and the reading's own patches, if those are few. */
  expectSummary(earlier: PathChange[][], limits: DiffLimits, maxChanges: number): void
  /** Frees baselines whose patches are stored. Until then, they can be read again. */
  forget(baselines: readonly Baseline[]): void
  /** Has the far side keep the patches that the turn did not wait for. `read` are yet to be forgotten, and need none. */
  endTurn(read: readonly Baseline[]): void
}
