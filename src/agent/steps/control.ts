import {
  addUsage,
  BelayError,
  beginsTurn,
  isWaitingStep,
  NO_USAGE,
  partsOf,
  type Usage,
  usageOfTurn,
} from '../../messages/index.ts'
import type { ModelRequest } from '../../model/index.ts'
import type { Scope } from '../../scope/index.ts'
import type { Totals } from '../delegation/totals.ts'
import type { Settings } from '../options.ts'
import type { Turn } from '../turn.ts'
import { checkChanges, withChanges } from './changes.ts'
import { callHook, callSystem, kindOf, type StepInfo, stepInfo } from './hooks.ts'

export interface StepControlOptions {
  settings: Settings<unknown>
  scope: Scope
  turn: Pick<Turn, 'messages' | 'messageId'>
  totals: Pick<Totals, 'usage'>
  context: unknown
  /** Whether a session goes on with a turn that another run began. Its totals then include that run's usage. */
  isTakenOver: boolean
}

export interface PlannedStep {
  request: ModelRequest
  /** Absent if all tools are active. */
  activeTools?: string[]
}

/** Decides what each step of a run asks of which model, and whether another step may follow. */
export class StepControl {
  /** How many steps earlier runs of the turn have begun, if this one goes on after a hand-over or a wait for answers. */
  readonly earlierSteps: number
  readonly #options: StepControlOptions
  /** What `totals` lacks of those steps' usage. */
  readonly #earlierUsage: Usage
  /** The agent's own request. It is one object for all steps, so that its fingerprint is worked out once. */
  #request: ModelRequest | undefined

  constructor(options: StepControlOptions) {
    const { turn, isTakenOver } = options
    const { messages, messageId } = turn
    const goesOn = isTakenOver || isWaitingStep(messages.at(-1))
    const earlier = goesOn ? messages.slice(messages.findLastIndex(beginsTurn)) : []
    this.#options = options
    this.earlierSteps = earlier.filter(({ parts }) => parts[0]?.type === 'step-start').length
    this.#earlierUsage = goesOn && !isTakenOver ? usageOfTurn(messages, messageId) : NO_USAGE
  }

  /** A stop ends the wait, and the plan is then not to be used. */
  async plan(step: number): Promise<PlannedStep> {
    const { settings, scope } = this.#options
    const { prepareStep, output } = settings
    this.#request ??= await this.#ownRequest()
    const returned =
      prepareStep && (await callHook('prepareStep', scope, (signal) => prepareStep(this.#info(step), signal)))
    if (returned === undefined) return { request: this.#request }
    const request = withChanges(this.#request, checkChanges(returned), output !== undefined)
    const hasAll = request.tools.length === this.#request.tools.length
    return hasAll ? { request } : { request, activeTools: request.tools.map(({ name }) => name) }
  }

  /** Asks `stopWhen` about the step that has just ended. */
  async stopsAfter(step: number): Promise<boolean> {
    const { settings, scope } = this.#options
    const { stopWhen } = settings
    const returned = stopWhen && (await callHook('stopWhen', scope, (signal) => stopWhen(this.#info(step), signal)))
    if (typeof (returned ?? false) === 'boolean') return returned === true
    throw new BelayError('invalid-option', `stopWhen must return true or false, not ${kindOf(returned)}.`)
  }

  /** A shutdown or a crash may have ended the last run before `stopWhen` had answered for its last step. */
  async stopsAfterEarlierRun(): Promise<boolean> {
    const last = this.#options.turn.messages.at(-1)
    const endsOnCalls = this.earlierSteps > 0 && last && partsOf(last, 'tool').length > 0 && !isWaitingStep(last)
    return endsOnCalls ? this.stopsAfter(this.earlierSteps) : false
  }

  async #ownRequest(): Promise<ModelRequest> {
    const { settings, scope, context } = this.#options
    const { model, system, toolSpecs: tools, modelOptions: options } = settings
    return {
      model,
      tools,
      options,
      system: typeof system === 'function' ? await callSystem(system, context, scope) : system,
    }
  }

  #info(step: number): StepInfo {
    const { turn, totals, context } = this.#options
    return stepInfo(step, turn.messages, addUsage(this.#earlierUsage, totals.usage), context)
  }
}
