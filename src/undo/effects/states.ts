// Which effects are taken back. An effect's `round` counts its undos and redos, so it is odd while the effect is undone.
// Each session that shares the call keeps the same count.
import type { EffectPart } from '../../messages/index.ts'
import type { EffectState, SessionRecord } from '../../record/index.ts'

type States = Record<string, EffectState>

export function stateOf({ effects }: Pick<SessionRecord, 'effects'>, { id }: EffectPart): EffectState {
  return effects?.[id] ?? { round: 0 }
}

export function isUndone({ round }: Pick<EffectState, 'round'>): boolean {
  return round % 2 === 1
}

/** Whether the model believes the opposite of how the effect stands. */
export function isUntold({ round, told = 0 }: EffectState): boolean {
  return round % 2 !== told % 2
}

/** The key of the call itself for round 0, and then of its first undo, its first redo, its second undo, and so on. */
export function keyOf(key: string, round: number): string {
  return round === 0 ? key : `${key}-${isUndone({ round }) ? 'undo' : 'redo'}-${Math.ceil(round / 2)}`
}

export function withStates({ effects: _, ...record }: SessionRecord, effects: States): SessionRecord {
  return Object.keys(effects).length > 0 ? { ...record, effects } : record
}

/** The record once an effect has reached `state`, unless it has already come as far. */
export function withState(record: SessionRecord, id: string, state: EffectState): SessionRecord {
  const { round = 0, told } = record.effects?.[id] ?? {}
  if (round >= state.round) return record
  return withStates(record, { ...record.effects, [id]: { ...state, ...(told !== undefined && { told }) } })
}

/** The record with the rounds that another knows of, or those of them that pass `test`. */
export function withStatesOf(
  record: SessionRecord,
  { effects = {} }: SessionRecord,
  test: (effect: { id: string; round: number }) => boolean = () => true,
): SessionRecord {
  return Object.entries(effects)
    .filter(([id, { round }]) => test({ id, round }))
    .reduce(
      (merged, [id, { round, details }]) => withState(merged, id, { round, ...(details !== undefined && { details }) }),
      record,
    )
}

/** The states with no undo pending. */
export function settled(states: States = {}): States {
  const entries = Object.entries(states).map(([id, { pending: _, ...state }]) => [id, state] as const)
  return Object.fromEntries(entries.filter(([, { round }]) => round > 0))
}

/** The states of the effects in `left`, once the model has been told how each stands. */
export function asTold(states: States | undefined, left: readonly EffectPart[]): States {
  const all = settled(states)
  return Object.fromEntries(left.flatMap(({ id }) => (all[id] ? [[id, { ...all[id], told: all[id].round }]] : [])))
}
