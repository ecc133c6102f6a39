import type { Call, ToolOwner, Wrapper } from '../../executor/index.ts'
import type { Emit, Message, RunEvent } from '../../messages/index.ts'
import { BelayError } from '../../messages/index.ts'
import type { TurnRecorder } from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'
import { currentScope, ScopeKey } from '../../scope/index.ts'
import { type Caller, EffectRecorder, type PatchRecorder } from '../../undo/index.ts'
import type { PermissionGate } from '../approvals/permission-gate.ts'
import type { Questions } from '../approvals/questions.ts'
import type { RunTrace, Tracer } from '../events/tracer.ts'
import type { OpenedTurn } from '../open-turn.ts'
import type { Settings } from '../options.ts'
import type { Turn } from '../turn.ts'
import type { Totals } from './totals.ts'

/** What a run offers the sub-agents that start inside it. */
export interface ParentRun {
  /** 0 for the outermost run. */
  depth: number
  sessionId: string | undefined
  context: unknown
  worktree: string
  emit: Emit
  tracer: Tracer | undefined
  trace: RunTrace | undefined
  totals: Totals
  permissions: PermissionGate
  questions: Questions
  /** Whether the run can end while its calls wait for answers, and be resumed. */
  canWait: boolean
  recording: Recording
}

/** How calls are recorded. A sub-agent shares the recorders of the outermost run. */
export interface Recording {
  recorder: TurnRecorder | undefined
  patches: PatchRecorder | undefined
  effects: EffectRecorder | undefined
  /** The tools whose calls the run is inside, outermost first. */
  via: string[]
  /** The call of the outermost run that `call` is part of. Work that a hook started has none. */
  outermostCall(call: Call | undefined): Call | undefined
}

export interface Parent {
  run: ParentRun
  /** The call that started the sub-agent. A run that a hook started has none. */
  call: Call | undefined
}

const MAX_DEPTH = 8

const RUN = new ScopeKey<ParentRun>()
const CALL = new ScopeKey<Call>()

/** Makes every run that starts under `scope` a sub-agent of `run`. */
export function adoptRunsUnder(scope: Scope, run: ParentRun): void {
  RUN.set(scope, run)
}

/** The pipeline stage that lets a run that starts anywhere inside a tool find its call. */
export const markCall: Wrapper = (call, next) => {
  CALL.set(call.scope, call)
  return next()
}

/** The run that a new run in `scope` is a sub-agent of, if any. */
export function findParent(scope: Scope | undefined): Parent | undefined {
  const run = RUN.get(scope)
  const call = CALL.get(scope)
  return run && { run, call: call && RUN.get(call.scope) === run ? call : undefined }
}

/** The conversation of the sub-agent that the current call started in an earlier run, and that has waited for answers. */
export function waitingSubAgent(): Message[] | undefined {
  return CALL.get(currentScope())?.part.transcript
}

export function assertDepthAllowed(parent: ParentRun | undefined): void {
  if (!parent || parent.depth < MAX_DEPTH) return
  throw new BelayError('too-deep', `Sub-agents may nest ${MAX_DEPTH} deep. Do the work without delegating it.`)
}

/** How the outermost run records its calls. Only a stored session can be undone, so only that notes effects. */
export function ownRecording({ tools }: Settings<unknown>, turn: Turn, opened: OpenedTurn): Recording {
  const { recorder } = turn
  const { patches, hasOwnContext, context } = opened
  const metadata = hasOwnContext ? undefined : context
  const agent = (): ToolOwner => ({ options: { tools: [...tools.values()] } })
  const effects = recorder && new EffectRecorder({ agent, turn, metadata, hasPatches: Boolean(patches) })
  return { recorder, patches, effects, via: [], outermostCall: (call) => call }
}

export function callerOf(
  { name, toolTimeoutMs, graceMs }: Settings<unknown>,
  { recording, context, depth }: ParentRun,
): Caller {
  const { via, outermostCall } = recording
  return { agent: { name, toolTimeoutMs, graceMs }, context, via, outermostCall, isOutermost: depth === 0 }
}

export function recordingUnder({ run: { recording }, call }: Parent): Recording {
  const via = call ? [...recording.via, call.name] : recording.via
  return { ...recording, via, outermostCall: () => recording.outermostCall(call) }
}

/** Passes a sub-agent's events on as updates of the call that started it. */
export function relayTo({ run, call }: Parent): ((event: RunEvent) => void) | undefined {
  if (!call) return undefined
  const { messageId, partId, callId, name } = call
  return (progress) => run.emit({ type: 'tool-update', messageId, partId, callId, name, progress, subAgent: true })
}
