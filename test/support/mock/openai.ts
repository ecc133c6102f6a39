import { createOpenAI } from '@ai-sdk/openai'
import { type Dialect, demand, demandAnswered, halves, KEY, USAGE, uniqueId } from './dialect.ts'

interface Item {
  type?: string
  role?: string
  id?: string
  call_id?: string
  encrypted_content?: string
  content?: string | { type: string; text?: string }[]
  [field: string]: unknown
}

interface Body {
  model: string
  store?: boolean
  include?: string[]
  instructions?: string
  tools?: { type: string; name?: string; parameters?: Record<string, unknown> }[]
  input: Item[]
}

interface Event {
  type: string
  item?: Item
  [field: string]: unknown
}

/** The items of responses that were sent to their end, by id. Shared by all mocks. */
const known = new Map<string | undefined, { item: Item; before?: Item; after?: Item }>()

export const openai: Dialect<Body, Event> = {
  basePath: '/v1',
  modelId: 'gpt-5',
  route: /^\/v1\/responses$/,
  model: (baseURL, modelId) => createOpenAI({ baseURL, apiKey: KEY }).responses(modelId),

  encode({ reasoning, text, calls }, body) {
    const items: [item: Item, inner: Event[]][] = []
    if (reasoning !== undefined) {
      const encrypted = body.include?.includes('reasoning.encrypted_content')
      const summary = [
        { type: 'response.reasoning_summary_part.added' },
        ...halves(reasoning).map((delta) => ({ type: 'response.reasoning_summary_text.delta', delta })),
        { type: 'response.reasoning_summary_part.done' },
      ]
      items.push([
        { type: 'reasoning', id: uniqueId('rs'), ...(encrypted && { encrypted_content: uniqueId('enc') }) },
        reasoning ? summary.map((event) => ({ ...event, summary_index: 0 })) : [],
      ])
    }
    if (text.length) {
      const deltas = text.map((delta) => ({ type: 'response.output_text.delta', delta }))
      items.push([{ type: 'message', id: uniqueId('msg') }, deltas])
    }
    for (const { name, args } of calls) {
      items.push([
        { type: 'function_call', id: uniqueId('fc'), call_id: uniqueId('call'), name, arguments: args },
        halves(args).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
      ])
    }
    const usage = {
      input_tokens: USAGE.input,
      input_tokens_details: { cached_tokens: USAGE.cached },
      output_tokens: USAGE.output,
    }
    return [
      { type: 'response.created', response: { id: uniqueId('resp'), created_at: 1, model: body.model } },
      ...items.flatMap(([item, inner], output_index) => [
        { type: 'response.output_item.added', output_index, item: item.call_id ? { ...item, arguments: '' } : item },
        ...inner.map((event) => ({ ...event, output_index, item_id: item.id })),
        { type: 'response.output_item.done', output_index, item: { ...item, status: 'completed' } },
      ]),
      { type: 'response.completed', response: { usage } },
    ]
  },

  isDelta: (event) => event.type.endsWith('.delta'),

  error(status, message, code) {
    const codes: Record<number, string> = { 401: 'invalid_api_key', 429: 'rate_limit_exceeded' }
    const type = status < 500 ? 'invalid_request_error' : 'server_error'
    const error = { type: code ?? type, code: code ?? codes[status] ?? type, message, param: null }
    return { type: 'error', sequence_number: 0, error }
  },

  watch() {
    const items: Item[] = []
    return (event) => {
      if (event.type === 'response.output_item.done' && event.item) items.push(event.item)
      if (event.type !== 'response.completed') return
      for (const [at, item] of items.entries())
        known.set(item.id, { item, before: items[at - 1], after: items[at + 1] })
    }
  },

  check({ input, store, tools = [] }) {
    for (const { name, parameters = {} } of tools.filter(({ type }) => type === 'function')) {
      const invalid = `Invalid schema for function '${name}'`
      const isPlain = parameters.type === 'object' && !(parameters.oneOf || parameters.anyOf || parameters.allOf)
      demand(isPlain, `${invalid}: it must have type 'object', and no 'oneOf', 'anyOf' or 'allOf' at the top level`)
      demand(!JSON.stringify(parameters).includes('"items":['), `${invalid}: items is not of type 'object', 'boolean'`)
    }
    const last = input.at(-1)
    demand(last && last.role !== 'assistant', 'the request must end on a user message or a result')
    let calls: unknown[] = []
    let results: unknown[] = []
    for (const [at, item] of input.entries()) {
      // One reply may hold text between its calls.
      const inReply = item.type === 'function_call' || item.type === 'reasoning' || item.role === 'assistant'
      if (item.type !== 'function_call_output' && (results.length || !inReply)) {
        demandAnswered(calls, results)
        calls = []
        results = []
      }
      if (item.type === 'function_call') {
        demand(/^[\w-]+$/.test(String(item.name)), `Invalid 'input[${at}].name': string does not match pattern`)
        calls.push(item.call_id)
      }
      if (item.type === 'function_call_output') results.push(item.call_id)
      if (item.role) demand(hasContent(item), 'a message is empty')
      checkIdentity(item, input[at - 1], input[at + 1], store !== false)
    }
    demandAnswered(calls, results)
  },

  flatten: ({ model, instructions, tools, input }) => [{ model, instructions, tools }, ...input],
}

function hasContent({ content = '' }: Item): boolean {
  return typeof content === 'string' ? content !== '' : content.some((part) => part.text !== '')
}

function checkIdentity(item: Item, before: Item | undefined, after: Item | undefined, stored: boolean): void {
  if (!item.id && item.type !== 'reasoning') return
  const issued = item.id
    ? known.get(item.id)
    : [...known.values()].find((entry) => entry.item.encrypted_content === item.encrypted_content)
  demand(issued, `item ${item.id} is unknown: its response never finished`)
  demand(stored || item.type !== 'item_reference', 'items are not kept when store is false')
  if (issued.before?.type === 'reasoning') {
    demand(same(before, issued.before), `item ${item.id} came without its reasoning item`)
  }
  if (issued.item.type !== 'reasoning') return
  demand(same(after, issued.after), `reasoning item ${item.id} came without the item that it led to`)
  demand(
    stored || (item.encrypted_content && item.encrypted_content === issued.item.encrypted_content),
    'reasoning needs its encrypted content, unchanged, when store is false',
  )
}

function same(sent: Item | undefined, issued: Item | undefined): boolean {
  return (['id', 'call_id', 'encrypted_content'] as const).some((key) => sent?.[key] && sent[key] === issued?.[key])
}
