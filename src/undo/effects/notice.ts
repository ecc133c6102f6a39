// What the model is told of effects once an undo is final, so that it neither repeats one nor relies on one that is gone.
import type { EffectPart, Message } from '../../messages/index.ts'
import { describeCall, effectsIn } from '../../messages/index.ts'
import type { SessionRecord } from '../../record/index.ts'
import { listOf } from '../errors.ts'
import { isUndone, isUntold, stateOf } from './states.ts'

/** Of each tool, so that many calls of one cannot crowd out another's. */
const MAX_NAMED = 50

/** The effects of `cut` that are not taken back. */
export function stayingEffects(cut: readonly Message[], record: SessionRecord): EffectPart[] {
  return effectsIn(cut).filter((effect) => !isUndone(stateOf(record, effect)))
}

export function effectsNotice(kept: readonly Message[], staying: readonly EffectPart[], record: SessionRecord): string {
  const news = record.effects ? effectsIn(kept).filter((effect) => isUntold(stateOf(record, effect))) : []
  const undone = new Set(news.filter((effect) => isUndone(stateOf(record, effect))))
  const fileTools = [...new Set(staying.flatMap(({ kind, name }) => (kind === 'files' ? name : [])))]
  return [
    ...listed('The user has taken back these calls of yours:', [...undone], 'is undone.'),
    ...listed(
      'The user has made these calls of yours again:',
      news.filter((effect) => !undone.has(effect)),
      'is in effect again.',
    ),
    ...listed(
      'The user has undone some of your work, and it is no longer in this conversation. These calls from it were not taken back, so do not make them again unless you are asked to:',
      staying.filter(({ kind }) => kind !== 'files'),
      'stays.',
    ),
    ...(fileTools.length > 0
      ? [
          `In work that the user has undone, you called ${listOf(fileTools, MAX_NAMED)}. Anything that did beyond files stays.`,
        ]
      : []),
  ].join('\n')
}

function listed(heading: string, effects: readonly EffectPart[], fate: string): string[] {
  const counts = new Map<string, number>()
  const lines = effects.flatMap((effect) => {
    const count = (counts.get(effect.name) ?? 0) + 1
    counts.set(effect.name, count)
    return count <= MAX_NAMED ? `- ${describeCall(effect)} ${fate}` : []
  })
  const more = [...counts].flatMap(([name, count]) =>
    count > MAX_NAMED ? `- And ${count - MAX_NAMED} more calls of ${name}.` : [],
  )
  return lines.length > 0 ? [heading, ...lines, ...more] : []
}
