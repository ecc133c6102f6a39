import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import type { Change } from './form.ts'
import { filesIn, labelOf, toolKey, toolsOf } from './items.ts'

const MAX_NAMED = 5

/** What was changed, as the end of the sentence "It was sent again ...". */
export function describeChanges(call: LanguageModelV3CallOptions, changes: Change[]): string {
  const files = call.prompt.flatMap((message) => [...filesIn(message)])
  const filesWith = (kind: 'file' | 'text'): string =>
    listOf(files.flatMap(([file, key]) => (changes.includes(`${kind}:${key}`) ? labelOf(file) : [])))
  const toolsWith = (kind: 'tool' | 'schema'): string =>
    listOf(
      toolsOf(call).flatMap((tool) => (changes.includes(`${kind}:${toolKey(tool)}`) ? `the tool ${tool.name}` : [])),
    )
  const phrases: Record<string, string> = {
    file: `without ${filesWith('file')}`,
    tool: `without ${toolsWith('tool')}`,
    reasoning: "without the model's earlier reasoning",
    schema: `with a simpler schema for ${toolsWith('schema')}`,
    calls: 'with earlier tool calls as text',
    text: `with ${filesWith('text')} as text`,
    roles: 'with roles that alternate',
    system: 'with the system prompt in the first message',
    'call-ids': 'with shorter call ids',
    cache: 'without prompt caching',
  }
  const kinds = new Set(changes.map((change) => change.split(':')[0]))
  return Object.entries(phrases)
    .flatMap(([kind, phrase]) => (kinds.has(kind) ? phrase : []))
    .join(', and ')
}

function listOf(names: string[]): string {
  const more = names.length - MAX_NAMED
  return `${names.slice(0, MAX_NAMED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`
}
