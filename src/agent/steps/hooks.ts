// The hooks that control a run's steps, and how they are called.
import { BelayError, type Message, messageOf, type Usage } from '../../messages/index.ts'
import { inWindow, type LanguageModel, type ModelOptions } from '../../model/index.ts'
import { GAVE_UP, interruptible, type Scope, untilStopped } from '../../scope/index.ts'

export interface StepInfo<Context = unknown> {
  /** The step's number in its turn, from 1. */
  step: number
  /** A copy of the messages that the model is sent. After a compaction, a summary stands for the older ones. */
  messages: Message[]
  /** The turn's tokens so far, with those of its sub-agents. */
  usage: Usage
  context: Context
}

/** What differs from the agent's options, for one step. */
export interface StepChanges {
  model?: LanguageModel
  system?: string
  /** The names of the only tools that the model is offered, and that can run. */
  activeTools?: readonly string[]
  /** Merged over the agent's. */
  modelOptions?: ModelOptions
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only observes has no return statement
type Changes = StepChanges | undefined | void

/** Is called before each step. The signal fires on a stop of any mode. */
export type PrepareStep<Context = unknown> = (
  info: StepInfo<Context>,
  signal: AbortSignal,
) => Changes | Promise<Changes>

/** Is called after each step. With true, no further step is taken. The signal fires on a stop of any mode. */
export type StopWhen<Context = unknown> = (info: StepInfo<Context>, signal: AbortSignal) => boolean | Promise<boolean>

/** Is called once in each run. The signal fires on a stop of any mode. */
export type SystemFunction<Context = unknown> = (context: Context, signal: AbortSignal) => string | Promise<string>

/** The messages are copied only if the hook reads them, since most hooks need no more than the step's number. */
export function stepInfo(step: number, conversation: readonly Message[], usage: Usage, context: unknown): StepInfo {
  const window = [...inWindow(conversation)]
  let copy: Message[] | undefined
  return {
    step,
    get messages() {
      copy ??= structuredClone(window)
      return copy
    },
    set messages(replaced) {
      copy = replaced
    },
    usage: { ...usage },
    context,
  }
}

/** Gives what the hook returned, or nothing if a stop came first. A hook that throws fails the run. */
export async function callHook(name: string, scope: Scope, hook: (signal: AbortSignal) => unknown): Promise<unknown> {
  if (scope.stopped) return undefined
  try {
    const returned = await interruptible(scope, hook)
    return returned === GAVE_UP ? undefined : returned
  } catch (cause) {
    throw new BelayError('hook-failed', `The turn was ended, as ${name} threw: ${messageOf(cause)}`, { cause })
  }
}

/** Unlike a hook, it gets no ambient scope, which on Node 20 would slow the agents that only fill in a template. */
export async function callSystem(system: SystemFunction, context: unknown, scope: Scope): Promise<string | undefined> {
  if (scope.stopped) return undefined
  const controller = new AbortController()
  const unsubscribe = scope.onStop(() => controller.abort())
  try {
    const text: unknown = await untilStopped(scope, system(context, controller.signal))
    if (text === GAVE_UP || text === undefined || text === null) return undefined
    if (typeof text === 'string') return text
    throw new BelayError('invalid-option', `The system function must return a string, not ${kindOf(text)}.`)
  } finally {
    unsubscribe()
  }
}

/** Names a wrong value's type. The value itself may be a secret. */
export function kindOf(value: unknown): string {
  if (value === null) return 'null'
  if (Array.isArray(value)) return 'an array'
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`
}
