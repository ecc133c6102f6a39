// The calls of a run that are left to wait for answers, and what becomes of them if the turn ends first.
import type { Outcome, WaitingHooks } from '../../executor/index.ts'
import { interrupted } from '../../executor/index.ts'
import { isOpen, isWaitingStep, partsOf } from '../../messages/index.ts'
import type { Cut } from '../../record/index.ts'
import { closeSteps, closeSubAgents, mayHaveBegun } from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'
import type { Turn } from '../turn.ts'
import type { Questions } from './questions.ts'

export class WaitingCalls implements WaitingHooks {
  readonly #turn: Turn
  readonly #scope: Scope
  readonly #questions: Questions

  constructor(turn: Turn, scope: Scope, questions: Questions) {
    this.#turn = turn
    this.#scope = scope
    this.#questions = questions
  }

  isShuttingDown(): boolean {
    return this.#questions.isShuttingDown
  }

  end(partId: string, outcome: Outcome): Outcome {
    const step = this.#turn.messages.at(-1)
    const call = step && partsOf(step, 'tool').find(({ id }) => id === partId)
    if (!step || !call) return outcome
    const cut = this.#cut()
    this.#questions.withdraw(call)
    closeSubAgents(step.id, call, cut).forEach(this.#turn.emit)
    return outcome.status === 'skipped' && mayHaveBegun(call) ? interrupted(cut.reason, '') : outcome
  }

  /** Gives each call that still waits its result, since the turn is ending. */
  endAll(): void {
    const step = this.#turn.messages.at(-1)
    if (!isWaitingStep(step)) return
    for (const call of partsOf(step, 'tool').filter(isOpen)) this.#questions.withdraw(call)
    closeSteps([step], this.#cut()).forEach(this.#turn.emit)
  }

  #cut(): Cut {
    const { stopped } = this.#scope
    const reason = stopped
      ? (stopped.cause.reason ?? 'the run was stopped')
      : 'another call of its reply did not succeed'
    return { runId: this.#turn.runId, reason, hasStarted: () => false }
  }
}
