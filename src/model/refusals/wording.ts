import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import type { LanguageModel } from '../model.ts'
import { describe } from '../retries.ts'
import type { Change } from './form.ts'
import { filesIn, labelOf, toolKey, toolsOf } from './items.ts'
import type { Refusal } from './refusal.ts'

const MAX_NAMED = 5
const MAX_QUOTED = 240

/** Tells the user what the provider said, and what was changed because of it. */
export function noticeOf(
  model: LanguageModel,
  { failure }: Refusal,
  call: LanguageModelV3CallOptions,
  changes: Change[],
): string {
  const said = failure.detail.replace(/\s+/g, ' ')
  // A template's error starts with its source code, and ends with the reason.
  const detail = said.length > MAX_QUOTED ? `${said.slice(0, MAX_QUOTED / 2)} … ${said.slice(-MAX_QUOTED / 2)}` : said
  return `${describe(model, { ...failure, code: 'model-rejected', detail })} It was sent again ${describeChanges(call, changes)}.`
}

function describeChanges(call: LanguageModelV3CallOptions, changes: Change[]): string {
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
