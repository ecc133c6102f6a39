import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import { messageOf } from '../../messages/index.ts'
import { toolsOf } from './items.ts'

/** The fields of an error's body in which servers quote the request, or the reply. */
const QUOTING_FIELDS = new Set(['input', 'body', 'request', 'messages', 'failed_generation'])
/** Where a message of Python's goes on to quote the request. */
const QUOTED_INPUT = /'input':.*/s
/** A word in quotes or in a path, or one that only a program would use. */
const IDENTIFIER = /(?<=['"`.[/])[\w-]+|[\w-]*_[\w-]*/g

/**
 * What a provider said in its own words. A request may have a tool called `get_quota` or a field called `seed`, and an
 * error that quotes those is no more about quota or settings than any other.
 */
export function verdictOf(cause: unknown, call: LanguageModelV3CallOptions): string {
  const { code, responseBody = '' } = Object(cause)
  const names = new Set(toolsOf(call).flatMap(({ name, inputSchema }) => [name, ...fieldsOf(inputSchema)]))
  return [messageOf(cause), String(code), ...textsIn(responseBody)]
    .map((text) => text.replace(QUOTED_INPUT, '').replace(IDENTIFIER, (word) => (names.has(word) ? '' : word)))
    .join(' ')
}

function textsIn(body: string): string[] {
  const visit = (value: unknown): string[] => {
    if (typeof value !== 'object' || value === null) return [String(value)]
    return Object.entries(value).flatMap(([name, inner]) => (QUOTING_FIELDS.has(name) ? [] : visit(inner)))
  }
  try {
    return visit(JSON.parse(body))
  } catch {
    return [body]
  }
}

function fieldsOf(schema: object): string[] {
  return Array.from(JSON.stringify(schema).matchAll(/"([\w-]+)":\{/g), ([, name = '']) => name)
}
