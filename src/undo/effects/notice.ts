// What the model is told of effects once an undo is final, so that it neither repeats one nor relies on one that is gone.
import type { EffectPart, Message } from '../../messages/index.ts'
import { describeCall, effectsIn, partsOf } from '../../messages/index.ts'
import type { EffectState, SessionRecord } from '../../record/index.ts'
import { listOf } from '../wording.ts'
import { isUndone, isUntold, stateOf } from './states.ts'

/** Of each tool, so that many calls of one cannot crowd out another's. */
const MAX_NAMED = 50
const TAKEN_BACK = 'The user has taken back these calls of yours:'
const MADE_AGAIN = 'The user has made these calls of yours again:'

/** Whether the model learns from these messages how earlier calls stand. If they are cut, it must be told again. */
export function tellsOfEarlierCalls(messages: readonly Message[]): boolean {
  return messages
    .flatMap((message) => partsOf(message, 'text'))
    .some(({ synthetic, text }) => synthetic && (text.startsWith(TAKEN_BACK) || text.startsWith(MADE_AGAIN)))
}

/** The effects of `cut` that are not taken back. */
export function stayingEffects(cut: readonly Message[], record: SessionRecord): EffectPart[] {
  return effectsIn(cut).filter((effect) => !isUndone(stateOf(record, effect)))
}

export function effectsNotice(kept: readonly Message[], cut: readonly Message[], record: SessionRecord): string {
  const staying = stayingEffects(cut, record)
  const isForgotten = tellsOfEarlierCalls(cut)
  const isNews = (state: EffectState): boolean => isUntold(state) || (isForgotten && state.round > 0)
  const news = record.effects ? effectsIn(kept).filter((effect) => isNews(stateOf(record, effect))) : []
  const undone = new Set(news.filter((effect) => isUndone(stateOf(record, effect))))
  const fileTools = [...new Set(staying.flatMap(({ kind, name }) => (kind === 'files' ? name : [])))]
  return [
    ...listed(TAKEN_BACK, [...undone], 'is undone.'),
    ...listed(
      MADE_AGAIN,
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
          `In work that the user has undone, you called ${listOf(fileTools, MAX_NAMED)}. Whatever those calls did beyond files stays.`,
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
