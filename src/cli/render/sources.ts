import { type Message, partsOf, revealed, type SourcePart } from '../../messages/index.ts'
import { style } from '../terminal/index.ts'
import { oneLine } from './words.ts'

/** What the provider says a reply draws on, each source once and with its address. */
export function sourceLines(reply: Message): string[] {
  const sources = new Map(partsOf(reply, 'source').map((source) => [placeOf(source) || source.title, source]))
  if (sources.size === 0) return []
  const lines = [...sources.values()].map((source, index) => {
    const [title, place] = [oneLine(source.title ?? ''), revealed(placeOf(source)).replace(/\s+/g, ' ')]
    return `  ${index + 1}. ${[title !== place && title, place && style('blue', place)].filter(Boolean).join(' ')}`
  })
  return [style('dim', 'Sources:'), ...lines]
}

function placeOf(source: SourcePart): string {
  return source.sourceType === 'url' ? source.url : (source.filename ?? '')
}
