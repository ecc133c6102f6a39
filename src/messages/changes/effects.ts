// What calls did beyond files. Like a patch, an effect outlives its call if an undo cuts the call and leaves the effect.
import type { Message } from '../message.ts'
import { callsIn, partsOf } from '../message.ts'
import { mayHaveRun } from '../reducer.ts'
import type { EffectPart } from './effect-part.ts'
import type { Uncovered } from './patch.ts'
import { firstUncovered, patchesIn, pathsOf, uncoveredIn } from './undone.ts'

const LABEL_ARGS_CHARS = 200
/** A tool with more calls than this that stay is named once, with their number. */
const MAX_CALLS_NAMED = 20

export function labelOf(name: string, args: unknown): string {
  const text = JSON.stringify(args) ?? ''
  // The cut may fall inside a surrogate pair, whose first half no store or provider need accept.
  return `${name} ${text.length > LABEL_ARGS_CHARS ? `${text.slice(0, LABEL_ARGS_CHARS).replace(/[\uD800-\uDBFF]$/, '')}…` : text}`
}

/** The effects of the calls that may have run, in the order in which they began. */
export function effectsIn(messages: readonly Message[]): EffectPart[] {
  return messages.flatMap((message) => {
    const effects = partsOf(message, 'effect')
      .map((effect) => withStatus(effect, message))
      .filter(({ status }) => !status || mayHaveRun({ status }))
    return effects.map((effect) => (changedFiles(effect, effects, message) ? { ...effect, kind: 'files' } : effect))
  })
}

/** "The call refund {...}", with how it ended unless it succeeded. */
export function describeCall({ label, status = 'aborted' }: EffectPart): string {
  if (status === 'succeeded') return `The call ${label}`
  return `The call ${label}, which ${status === 'failed' ? 'failed' : 'was cut off'} and may have partly run,`
}

/** Those of `effects` that no undo can take back. */
export function lastingOf(effects: readonly EffectPart[]): Uncovered[] {
  const left = new Map<string, number>()
  for (const { kind, name } of effects) if (kind === 'undeclared') left.set(name, (left.get(name) ?? 0) + 1)
  const counts = new Map(left)
  return effects.flatMap((effect): Uncovered[] => {
    const { kind, name } = effect
    if (kind === 'irreversible')
      return [{ reason: 'irreversible', message: `${describeCall(effect)} cannot be undone.` }]
    if (kind !== 'undeclared') return []
    const [count, message] = [counts.get(name) ?? 0, `${describeCall(effect)} has no undo, so whatever it did stays.`]
    if (count <= MAX_CALLS_NAMED) return [{ reason: 'no-undo', message }]
    return left.delete(name)
      ? [{ reason: 'no-undo', message: `${message} So do ${count - 1} more calls of ${name}.` }]
      : []
  })
}

/** The calls in `messages` that say of themselves that they cannot be undone. */
function irreversibleIn(messages: readonly Message[]): Uncovered[] {
  return lastingOf(effectsIn(messages).filter(({ kind }) => kind === 'irreversible'))
}

/** An effect that has no status of its own takes that of its call, unless that is only the outermost call around it. */
function withStatus(effect: EffectPart, message: Message): EffectPart {
  const call = effect.status ? undefined : callsIn([message]).find(({ id }) => effect.id === `eff_${id}`)
  const status = call?.status
  return !status || status === 'pending' || status === 'running' ? effect : { ...effect, status }
}

/** Whether a patch has changes that can only be this tool's. Calls that run side by side share one. */
function changedFiles({ kind, name, calls: [call] }: EffectPart, effects: EffectPart[], message: Message): boolean {
  if (kind !== 'undeclared' || call === undefined) return false
  const patches = patchesIn([message]).filter((patch) => patch.calls.includes(call) && pathsOf(patch).length > 0)
  const sharers = new Set(patches.flatMap(({ calls }) => calls))
  const tools = callsIn([message]).filter(({ id }) => sharers.has(id))
  const others = effects.filter(({ calls }) => calls.some((id) => sharers.has(id)))
  return patches.length > 0 && [...tools, ...others].every((each) => each.name === name)
}

/** What a turn's result says that no undo can take back. It is the same in whichever process the turn is seen. */
export function uncoveredOfTurn(messages: readonly Message[]): Uncovered[] {
  return firstUncovered([...irreversibleIn(messages), ...uncoveredIn(messages)])
}
