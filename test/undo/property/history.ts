// Who changed what, as seen by reading the disk after every action.
import { linesOf, readState, type State, slotsThatDiffer } from './state.ts'

export interface Turn {
  messageId: string
  /** How many events came before it. */
  start: number
  /** How many events there were when it ended. */
  end: number
  before: State
}

export type Actor =
  /** `during` is set if a command was running. */
  | { kind: 'person'; during?: boolean }
  | { kind: 'agent'; session: string; declared?: boolean }
  /** An undo or a redo. `from` is the `start` of the earliest turn that it can have touched. */
  | { kind: 'undo'; session: string; from: number; pending: boolean }

export interface Change {
  slot: string
  before?: string
  after?: string
}

export interface Event {
  actor: Actor
  changes: Change[]
  /** The whole state afterwards. */
  state: State
}

export const addedLines = ({ before, after }: Change) =>
  linesOf(after).filter((line) => !linesOf(before).includes(line))
export const removedLines = ({ slot, before, after }: Change) => addedLines({ slot, before: after, after: before })

export function changesOf(events: readonly Event[], slot: string): Change[] {
  return events.flatMap(({ changes }) => changes.filter((change) => change.slot === slot))
}

export class History {
  readonly events: Event[] = []
  readonly first: State
  now: State
  readonly #worktree: string

  constructor(worktree: string) {
    this.#worktree = worktree
    this.first = readState(worktree)
    this.now = this.first
  }

  /** Puts all that has changed since the last look down to `actor`. */
  record(actor: Actor): Event {
    const [before, state] = [this.now, readState(this.#worktree)]
    const changes = slotsThatDiffer(before, state).map((slot) => ({
      slot,
      before: before.get(slot),
      after: state.get(slot),
    }))
    const event = { actor, changes, state }
    this.events.push(event)
    this.now = state
    return event
  }
}
