// Decides which compensations an undo or a redo runs, and words their share of the report.
import type { ToolOwner } from '../../executor/index.ts'
import type { Effect, EffectPart, Message, RevertOptions, Stay, Uncovered } from '../../messages/index.ts'
import { describeCall, effectsIn, lastingOf } from '../../messages/index.ts'
import type { EffectStep, SessionRecord } from '../../record/index.ts'
import { boundariesOf, isSamePoint } from '../plan/boundaries.ts'
import type { Selection } from '../plan/selection.ts'
import { listOf } from '../wording.ts'
import { isUndone, stateOf } from './states.ts'
import { findTool } from './tools.ts'

export interface EffectsPlan {
  /** In the order in which they run. */
  steps: EffectStep[]
  effects: Effect[]
  /** It includes `uncovered`. */
  stays: Stay[]
  uncovered: Uncovered[]
  notes: string[]
  /** Whether the calls in range have effects, and each says how it is undone or that it cannot be. */
  isAllDeclared: boolean
}

interface Request {
  record: SessionRecord
  /** All the messages that the request can concern. */
  all: readonly Message[]
  selection: Selection
  options: RevertOptions
  /** Without it, each tool is taken to be as it was when it ran. */
  agent: ToolOwner | undefined
}

export function planEffects(request: Request): EffectsPlan {
  const { record, all, selection, options } = request
  const inRange = effectsIn(selection.messages)
  const ids = new Set(inRange.map(({ id }) => id))
  const toUndo = inRange.filter((effect) => effect.undo && !isUndone(stateOf(record, effect)))
  const toRedo =
    options.only || options.paths
      ? []
      : effectsIn(all).filter((effect) => stateOf(record, effect).pending && !ids.has(effect.id))
  const decided = [
    ...toUndo.toReversed().map((effect) => planUndoOf(effect, request)),
    ...toRedo.map((effect) => planRedoOf(effect, request)),
  ]
  const steps = decided.filter((each) => 'round' in each)
  const uncovered = [...lastingOf(inRange), ...steps.flatMap(mayOutlastUndo)]
  const fileTools = [...new Set(inRange.flatMap(({ kind, name }) => (kind === 'files' ? name : [])))]
  return {
    steps,
    effects: steps.map((step) => effectOf(step, request.agent)),
    stays: [
      ...decided.filter((each) => 'reason' in each),
      ...uncovered.map(({ message }): Stay => ({ reason: 'uncovered', message })),
    ],
    uncovered,
    notes: fileTools.length > 0 ? [`Not taken back: anything that ${listOf(fileTools, 8)} did beyond files.`] : [],
    isAllDeclared: inRange.length > 0 && inRange.every(({ kind }) => kind !== 'undeclared'),
  }
}

/** What a report says of a step that was given up on. */
export function skippedStay({ effect, round }: EffectStep): Stay {
  const redone =
    'is not known to be made again, since its redo was skipped. Check how it stands: no undo will take it back.'
  return stay('effect', effect, isUndone({ round }) ? 'stays, since its undo was skipped.' : redone)
}

/** Nothing has ended an abandoned call, so its effect may come after its compensation. */
function mayOutlastUndo({ effect }: EffectStep): Uncovered[] {
  const message = `The call ${effect.label} ignored its stop and may still be running. What it does after its undo stays.`
  return effect.status === 'abandoned' ? [{ reason: 'abandoned', message }] : []
}

function planUndoOf(effect: EffectPart, { record, selection, options, agent }: Request): EffectStep | Stay {
  const { round, pending } = stateOf(record, effect)
  // The page shows this preview for any pending undo, so the sentence gives no reason.
  if (options.only === 'conversation') return stay('conversation-only', effect, 'is not taken back.')
  if (options.only || options.paths) return stay('kept', effect, 'stays, since only files are undone.')
  if (options.effects === false) return stay('kept', effect, 'stays, since it was not chosen.')
  // As with kept files, asking for the same undo again can only mean that the person has changed their mind.
  const isRepeat = isSamePoint(boundariesOf(record.info.revert).conversation, selection.mark)
  if (pending && !isRepeat && options.effects !== true) return skippedStay({ effect, round: round + 1 })
  if (agent && !findTool(agent, effect)) return stay('effect', effect, `stays, since ${noTool(effect, 'undo')}.`)
  return { effect, round: round + 1 }
}

function planRedoOf(effect: EffectPart, { record, options, agent }: Request): EffectStep | Stay {
  const state = stateOf(record, effect)
  if (!isUndone(state)) return stay('effect', effect, 'was not undone, so it is not made again. Check how it stands.')
  if (options.effects === false) return stay('kept', effect, 'stays undone, since it was not chosen.')
  const why = whyNoRedo(effect, agent)
  return why ? stay('effect', effect, `stays undone, since ${why}.`) : { effect, round: state.round + 1 }
}

function whyNoRedo(effect: EffectPart, agent: ToolOwner | undefined): string | undefined {
  // Nobody knows how much of such a call happened, and a redo would make all of it happen.
  if (effect.status !== 'succeeded') return 'only a call that succeeded is redone'
  const found = agent && findTool(agent, effect)
  if (agent && !found) return noTool(effect, 'redo')
  return (found ? found.tool.redo : effect.kind === 'redoable') ? undefined : 'it has no redo'
}

export function noTool({ name, undo }: EffectPart, hook: 'undo' | 'redo'): string {
  const where = undo?.via ? ` among the subAgents of ${undo.via.at(-1)}` : ''
  return `the agent has no tool ${name} with ${hook === 'undo' ? 'an undo' : 'a redo'}${where}`
}

function effectOf({ effect, round }: EffectStep, agent: ToolOwner | undefined): Effect {
  const { callId, name } = effect
  if (!isUndone({ round })) return { kind: 'redo', callId, name, message: `${describeCall(effect)} is made again.` }
  const why = whyNoRedo(effect, agent)
  const message = `${describeCall(effect)} is taken back.${why ? ` That is final, since ${why}.` : ''}`
  return { kind: 'undo', callId, name, canRedo: !why, message }
}

function stay(reason: Stay['reason'], effect: EffectPart, rest: string): Stay {
  return { reason, message: `${describeCall(effect)} ${rest}` }
}
