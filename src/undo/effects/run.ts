// Runs the compensations in a journal. They cannot be rolled back, so they come last, and each is stored as it ends.
import { deserialize } from 'node:v8'
import type { Outcome, Tool, ToolOwner, ToolResult } from '../../executor/index.ts'
import { failed, invokeAlone } from '../../executor/index.ts'
import type { EffectPart } from '../../messages/index.ts'
import { BelayError, contentText, messageOf, toBelayError } from '../../messages/index.ts'
import type { EffectStep, Lease, SessionRecord } from '../../record/index.ts'
import { atMost, GAVE_UP, Scope } from '../../scope/index.ts'
import { updateRecords } from '../marks.ts'
import { asSentence } from '../wording.ts'
import { noTool } from './plan.ts'
import { isUndone, keyOf, stateOf, withState } from './states.ts'
import { awaitsCompensation, nextStep, withFailure, withoutStep } from './steps.ts'
import { type FoundTool, findTool } from './tools.ts'

/** Without this limit, a compensation that crashes its process would crash each process that reads the session. */
const MAX_CRASHES = 5
/** Readers of the session wait for a recovery, so it cannot wait for ever for an agent function. */
const AGENT_WAIT_MS = 30_000
const MAX_ERROR_LENGTH = 1_000

/** What a process has for running compensations. */
export interface Compensator {
  /** Rejects with `no-agent` where there is none. */
  agent(): Promise<ToolOwner | undefined>
  /** Present where other processes have the agent. It has one of them take the session, and so run the compensations. */
  handOver?(): Promise<void>
  /** Stopped when the process is about to end. */
  closing?: Scope
}

export interface RunOptions {
  compensator: Compensator
  /** If it has been looked up already. */
  agent?: ToolOwner | undefined
  context?: unknown
  /** Nobody has asked for this attempt. */
  isRecovery?: boolean
}

/** Why the compensations went no further. */
interface Halt {
  why: string
  /** A process that has what this one lacks may go on without being asked. */
  elsewhere?: true
  /** Nothing is stored, so the next process goes on as after a crash. */
  isShutdown?: true
}

export async function agentOf({ agent }: Compensator): Promise<ToolOwner> {
  const found = await atMost(AGENT_WAIT_MS, agent())
  if (found === GAVE_UP) throw new BelayError('agent-timeout', 'The agent function did not answer.')
  if (!found?.options) throw new BelayError('invalid-option', 'The agent function must return an Agent.')
  return found
}

export function needsContext(steps: readonly EffectStep[], context: unknown): boolean {
  return (context ?? undefined) === undefined && steps.some(({ effect }) => effect.undo?.ownContext)
}

/** Runs all that are left. At one that does not succeed, the journal stays, and `undo-unfinished` is thrown. */
export async function runCompensations(lease: Lease, options: RunOptions): Promise<void> {
  if (!nextStep(lease.record)) return
  const scope = new Scope()
  const obey = ({ undoStop: stop, journal }: SessionRecord): void => {
    if (stop && stop.epoch >= (journal?.effects?.epoch ?? 0)) scope.stop(stop.mode, stop.cause)
  }
  const { onFailure } = lease
  lease.onFailure = ({ code, message }) =>
    code === 'lease-lost' && scope.stop('force', { source: 'shutdown', reason: message })
  const unwatch = lease.watch(obey)
  obey(lease.record)
  const unfollow = options.compensator.closing?.onStop(({ cause }) => scope.stop('force', cause))
  try {
    const halt = await runSteps(lease, scope, options).catch(
      (error: unknown): Halt => ({ why: messageOf(error), elsewhere: true }),
    )
    if (!halt) return
    const code = halt.elsewhere ? 'effects-waiting' : 'effects-failed'
    const halted = withFailure(lease.record, code, halt.why)
    if (!halt.isShutdown)
      await lease.flush((record) => ({ record: withFailure(record, code, halt.why) })).catch(() => {})
    throw new BelayError('undo-unfinished', halted.info.unfinishedUndo?.message ?? halt.why)
  } finally {
    lease.onFailure = onFailure
    unwatch()
    unfollow?.()
    await scope.close()
  }
}

async function runSteps(lease: Lease, scope: Scope, options: RunOptions): Promise<Halt | undefined> {
  let { agent } = options
  for (let step = nextStep(lease.record), isFirst = true; step; step = nextStep(lease.record), isFirst = false) {
    const { effect } = step
    // A fork may have run this step already, and may have reversed it since, so the round is worked out afresh.
    const state = stateOf(lease.record, effect)
    step = { effect, round: state.round + (isUndone(state) === isUndone(step) ? 0 : 1) }
    if (step.round === state.round) {
      await lease.flush((record) => ({ record: withoutStep(record, effect.id) }))
      continue
    }
    if (scope.stopped) return stopped(scope, 'it was stopped before it began')
    const { handOver } = options.compensator
    if (handOver) {
      if (awaitsCompensation(lease.record)) await handOver()
      return undefined
    }
    agent ??= await agentOf(options.compensator)
    const hook = isUndone(step) ? 'undo' : 'redo'
    const found = findTool(agent, effect)
    if (!found?.tool[hook]) return { why: noTool(effect, hook), elsewhere: true }
    if (needsContext([step], options.context))
      return { why: 'its turn had a context of its own, which was not stored, so pass one' }
    if (isFirst && options.isRecovery && !(await countCrash(lease)))
      return { why: `the process ended each of the ${MAX_CRASHES} times that it was tried` }

    const outcome = await compensate(step, found, lease.record, scope, options.context)
    if (outcome.status !== 'succeeded') {
      const why = contentText(outcome.content).slice(0, MAX_ERROR_LENGTH)
      return scope.stopped ? stopped(scope, why) : { why }
    }
    await recordDone(lease, step, outcome.details).catch((error: unknown) => {
      const { code, message } = toBelayError(error, 'store-failed')
      throw new BelayError(code, `it ran, but that could not be stored: ${asSentence(message)}`)
    })
  }
  return undefined
}

function stopped(scope: Scope, why: string): Halt {
  return scope.stopped?.cause.source === 'shutdown' ? { why: 'its process was shut down', isShutdown: true } : { why }
}

/** Returns false if the step has been cut off by too many crashes. */
async function countCrash(lease: Lease): Promise<boolean> {
  const { journal } = lease.record
  const crashes = (journal?.effects?.crashes ?? 0) + 1
  if (!journal?.effects || crashes >= MAX_CRASHES) return false
  const { failure: _, ...rest } = { ...journal, effects: { ...journal.effects, crashes } }
  await lease.flush((record) => ({ record: { ...record, journal: rest } }))
  return true
}

/** Runs one hook as a call, with a call's timeout, grace time and cleanup. */
async function compensate(
  { effect, round }: EffectStep,
  { tool, limits }: FoundTool,
  record: SessionRecord,
  parent: Scope,
  given: unknown,
): Promise<Outcome> {
  const { undo, callId, status = 'aborted' } = effect
  if (!undo) return failed('Its call left nothing to undo it with.')
  const { id: sessionId, worktree = process.cwd(), metadata } = record.info
  const args = argsOf(undo)
  // After a redo, what there is to take back is what the redo made.
  const details = structuredClone(stateOf(record, effect).details ?? undo.details)
  const call = { args, details, status, callId, callKey: keyOf(undo.key, round - (isUndone({ round }) ? 1 : 2)) }
  const execute: Tool['execute'] = async (_, ctx) => {
    const isUndo = isUndone({ round })
    const result = await (isUndo ? tool.undo?.(call, ctx) : tool.redo?.(call, ctx))
    const { isError, content, details } = (result ?? {}) as Partial<ToolResult>
    // A hook may share code with `execute`, and so report a failure as that does.
    if (isError === true) return { content: content || 'It returned isError.', isError }
    return { content: '', details: isUndo ? undefined : details }
  }
  const context = given ?? structuredClone(metadata)
  const place = { parent, callId, key: keyOf(undo.key, round), context, worktree, sessionId }
  return invokeAlone({ ...tool, execute }, args, { ...limits, ...place })
}

function argsOf({ args, exactArgs }: NonNullable<EffectPart['undo']>): unknown {
  return exactArgs === undefined ? structuredClone(args) : deserialize(Buffer.from(exactArgs, 'base64'))
}

/** Relatives are told first. A crash between the writes then only repeats the step, under the same key. */
async function recordDone(lease: Lease, { effect, round }: EffectStep, made: unknown): Promise<void> {
  const details = made ?? stateOf(lease.record, effect).details
  const state = { round, ...(details !== undefined && { details }) }
  await updateRecords(lease.store, lease.record.relatives ?? [], (record) => withState(record, effect.id, state))
  const own = { ...state, ...(isUndone(state) && { pending: true as const }) }
  await lease.flush((record) => ({ record: withoutStep(withState(record, effect.id, own), effect.id) }))
}
