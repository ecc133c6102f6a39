import type { Emit, Message } from '../../messages/index.ts'
import { atMost, detached } from '../../scope/index.ts'
import type { SnapshotTracker } from '../../snapshot/index.ts'

/** How long a run waits for a pass over a small worktree, which may have to start a thread first. */
const SMALL_TREE_WAIT_MS = 500

/** The outermost turn, whose messages get the patches. */
export interface RecordedTurn {
  readonly runId: string
  readonly messages: readonly Message[]
  readonly emit: Emit
}

/**
 * Gives the parts that begin and end a step the hash of the worktree's tree. The hash is only for information, so a turn
 * waits for it only in a small worktree. In a large one, the parts get it when it is known, if the turn still runs.
 */
export class StepTrees {
  /** It is empty while the tree is being learned. */
  lastKnown: { snapshot?: string } = {}
  readonly #isSmall: Promise<boolean>
  readonly #tracker: SnapshotTracker
  readonly #turn: RecordedTurn
  /** The first message that may have a part without a hash. */
  #unmarked: number
  #learning: Promise<void> | undefined
  #isStale = false
  #closed = false

  constructor(tracker: SnapshotTracker, turn: RecordedTurn, isSmall: Promise<boolean>) {
    this.#tracker = tracker
    this.#turn = turn
    this.#unmarked = turn.messages.length
    this.#isSmall = isSmall
    this.learn()
  }

  /** Starts to find out the tree, which has changed or is not yet known. */
  learn(): void {
    this.lastKnown = {}
    this.#isStale = true
    this.#learning ??= this.#learn()
  }

  /** Waits for work on the whole tree, unless that would make the turn's speed depend on the worktree's size. */
  async waitIfSmall(work: Promise<unknown> | undefined = this.#learning): Promise<void> {
    if (work && (await this.#isSmall)) await atMost(SMALL_TREE_WAIT_MS, work)
  }

  close(): void {
    this.#closed = true
  }

  /** One pass at a time, so that quick steps in a large worktree do not pile them up. */
  async #learn(): Promise<void> {
    while (this.#isStale && !this.#closed) {
      this.#isStale = false
      // If the tree cannot be had, the first call that needs it says why.
      const snapshot = await detached(async () => this.#tracker.lastTree()).catch(() => undefined)
      if (!snapshot) continue
      if (!this.#isStale) this.lastKnown = { snapshot }
      this.#markSteps(snapshot)
    }
    this.#learning = undefined
  }

  #markSteps(snapshot: string): void {
    if (this.#closed) return
    for (const { id: messageId, parts } of this.#turn.messages.slice(this.#unmarked)) {
      for (const part of parts) {
        const isUnmarked = (part.type === 'step-start' || part.type === 'step-finish') && !part.snapshot
        if (isUnmarked) this.#turn.emit({ type: 'part', messageId, part: { ...part, snapshot } })
      }
    }
    this.#unmarked = Math.max(this.#turn.messages.length - 1, this.#unmarked)
  }
}
