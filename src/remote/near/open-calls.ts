// Saves the round trips of recording. A baseline is named here and not waited for, and the reading that follows a call
// is asked for along with the call. The far side keeps the order, in `far/session-calls.ts`.

import { isDeepStrictEqual } from 'node:util'
import type { Baseline, DiffLimits, DiffSummary, PathChange } from '../../messages/index.ts'
import { newId } from '../../messages/index.ts'
import type { Reading } from '../../snapshot/index.ts'
import { type Change, type EarlyReading, type EarlySummary, namesOf } from '../protocol.ts'

interface Expected {
  /** As it was sent, so as JSON has it. */
  reading: unknown
  answer: Promise<EarlyReading | null>
  /** The last change that has been sent since. */
  lastChange?: number
  summary?: ExpectedSummary | undefined
}

interface ExpectedSummary {
  earlier: PathChange[][]
  limits: DiffLimits
  answer: Promise<EarlySummary | null>
}

/** What one link has sent ahead, by session. A session with no open call takes no memory here. */
export class OpenCalls {
  readonly #baselines = new Map<string, string>()
  readonly #readings = new Map<string, Expected>()
  /** The summaries that go with the readings that were taken. */
  readonly #summaries = new Map<string, ExpectedSummary>()
  #changes = 0

  nameBaseline(sessionId: string): string {
    const name = newId('call')
    this.#baselines.set(name, sessionId)
    return name
  }

  /** Later changes do not depend on these baselines any more. */
  endBaselines(baselines: readonly Baseline[]): void {
    for (const name of namesOf(baselines)) this.#baselines.delete(name)
  }

  /** Call it just before a request that may change files is sent. */
  change(sessionId: string): Change {
    const number = ++this.#changes
    const expected = this.#readings.get(sessionId)
    if (expected) expected.lastChange = number
    const baselines = [...this.#baselines].flatMap(([name, owner]) => (owner === sessionId ? name : []))
    return { sessionId, number, baselines }
  }

  expectReading(sessionId: string, reading: Reading, answer: Promise<EarlyReading | null>): void {
    this.#readings.set(sessionId, { reading: asJson(reading), answer: answer.catch(() => null) })
  }

  /** The early answer to a reading, if it was expected and no change has been sent that the answer has not seen. */
  async takeReading(sessionId: string, reading: Reading): Promise<EarlyReading['value'] | undefined> {
    const expected = this.#readings.get(sessionId)
    if (!expected || !isDeepStrictEqual(expected.reading, asJson(reading))) return undefined
    this.#readings.delete(sessionId)
    // If the calls sent nothing, the far side is still waiting for them.
    const answer = expected.lastChange === undefined ? null : await expected.answer
    if (!answer || answer.after !== expected.lastChange) return undefined
    if (expected.summary) this.#summaries.set(sessionId, expected.summary)
    return answer.value
  }

  /** Calls `ask` if a reading is expected. */
  expectSummary(sessionId: string, ask: () => ExpectedSummary | undefined): void {
    const expected = this.#readings.get(sessionId)
    if (expected) expected.summary = ask()
  }

  /** The early answer to `diffWithin`, if that is of exactly these patches. */
  async takeSummary(sessionId: string, patches: unknown, limits: unknown): Promise<DiffSummary | undefined> {
    const expected = this.#summaries.get(sessionId)
    this.#summaries.delete(sessionId)
    const answer = expected && isDeepStrictEqual(expected.limits, limits) && (await expected.answer)
    if (!answer) return undefined
    const withChanges = (all: unknown): unknown => asJson((all as unknown[][]).filter(({ length }) => length > 0))
    return isDeepStrictEqual(withChanges([...expected.earlier, ...answer.added]), withChanges(patches))
      ? answer.summary
      : undefined
  }

  /** Forgets all of a session's turn. */
  endTurn(sessionId: string): void {
    for (const [name, owner] of this.#baselines) if (owner === sessionId) this.#baselines.delete(name)
    this.#readings.delete(sessionId)
    this.#summaries.delete(sessionId)
  }
}

function asJson(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value))
}
