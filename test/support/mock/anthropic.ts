import { createAnthropic } from '@ai-sdk/anthropic'
import { imageMeta } from 'image-meta'
import { type Dialect, demand, demandAnswered, halves, KEY, USAGE, uniqueId } from './dialect.ts'

interface Block {
  type: string
  id?: string
  tool_use_id?: string
  name?: string
  input_schema?: Record<string, unknown>
  source?: { type: string; media_type: string; data: string }
  text?: string
  thinking?: string
  signature?: string
  input?: unknown
  content?: unknown
  is_error?: boolean
  cache_control?: unknown
}

interface Body {
  model: string
  system?: Block[]
  tools?: Block[]
  messages: { role: string; content: Block[] }[]
}

interface Event {
  type: string
  delta?: { type?: string; thinking?: string; signature?: string; [field: string]: unknown }
  [field: string]: unknown
}

/** By signature. Shared by all mocks, so that a conversation can move from one to another. */
const signed = new Map<string, { thinking: string; prefix: string }>()

export const anthropic: Dialect<Body, Event> = {
  basePath: '/v1',
  modelId: 'claude-sonnet-4-5',
  route: /^\/v1\/messages/,
  model: (baseURL, modelId) => createAnthropic({ baseURL, apiKey: KEY })(modelId),

  encode({ reasoning, text, calls }, body) {
    const blocks: [start: object, deltas: Event['delta'][]][] = []
    if (reasoning !== undefined) {
      const deltas = halves(reasoning).map((thinking) => ({ type: 'thinking_delta', thinking }))
      const signature = { type: 'signature_delta', signature: uniqueId('sig') }
      blocks.push([{ type: 'thinking', thinking: '', signature: '' }, [...deltas, signature]])
    }
    if (text.length) blocks.push([{ type: 'text', text: '' }, text.map((text) => ({ type: 'text_delta', text }))])
    for (const { name, args } of calls) {
      const deltas = halves(args).map((partial_json) => ({ type: 'input_json_delta', partial_json }))
      blocks.push([{ type: 'tool_use', id: uniqueId('toolu'), name, input: {} }, deltas])
    }
    const usage = { input_tokens: USAGE.input - USAGE.cached, cache_read_input_tokens: USAGE.cached, output_tokens: 1 }
    return [
      { type: 'message_start', message: { id: uniqueId('msg'), model: body.model, role: 'assistant', usage } },
      ...blocks.flatMap(([content_block, deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      {
        type: 'message_delta',
        delta: { stop_reason: calls.length ? 'tool_use' : 'end_turn' },
        usage: { ...usage, output_tokens: USAGE.output },
      },
      { type: 'message_stop' },
    ]
  },

  isDelta: (event) => event.type === 'content_block_delta' && event.delta?.type !== 'signature_delta',

  error(status, message, code) {
    const types: Record<number, string> = {
      401: 'authentication_error',
      429: 'rate_limit_error',
      529: 'overloaded_error',
    }
    const type = types[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error')
    return { type: 'error', error: { type, message, ...(code && { details: { error_code: code } }) } }
  },

  watch(body) {
    let thinking = ''
    return ({ type, delta }) => {
      if (type === 'content_block_start') thinking = ''
      thinking += delta?.thinking ?? ''
      if (delta?.signature) signed.set(delta.signature, { thinking, prefix: JSON.stringify(flatten(body)) })
    }
  },

  check(body) {
    const { messages, system = [], tools = [] } = body
    demand(messages.at(-1)?.role === 'user', 'the request must end on a user message')
    const all = [...system, ...tools, ...messages.flatMap(({ content }) => content)]
    demand(all.filter((block) => block.cache_control).length <= 4, 'at most 4 blocks may have cache_control')
    all.forEach(checkBlock)
    tools.forEach(checkTool)
    checkImages(all.flatMap((block) => (Array.isArray(block.content) ? block.content : block)))

    for (const [index, { content }] of messages.entries()) {
      demand(content.length, 'a message is empty')
      const results = ofType(content, /^tool_result$/)
      demandAnswered(
        ofType(messages[index - 1]?.content ?? [], /^tool_use$/).map((block) => block.id),
        results.map((block) => block.tool_use_id),
      )
      demand(
        results.every((block, position) => block === content[position]),
        'results must come first in their message',
      )
      demandAnswered(
        ofType(content, /^server_tool_use$/).map((block) => block.id),
        ofType(content, /._tool_result$/).map((block) => block.tool_use_id),
      )
      for (const block of ofType(content, /^thinking$/)) {
        const issued = signed.get(block.signature ?? '')
        demand(issued && issued.thinking === block.thinking, 'thinking must go back whole, with its signature')
        const prefix = JSON.stringify(flatten({ ...body, messages: messages.slice(0, index) }))
        demand(prefix === issued.prefix, 'what came before this thinking has changed')
        demand(block !== content.at(-1), 'a message cannot end on thinking')
      }
    }
    const ids = ofType(all, /^tool_use$/).map((block) => block.id)
    demand(new Set(ids).size === ids.length, 'tool_use ids must be unique')
  },

  flatten,
}

function checkBlock(block: Block): void {
  if (block.type === 'text') demand(block.text?.trim(), 'a text block is blank')
  if (block.type === 'tool_use') {
    demand(/^[\w-]+$/.test(block.id ?? ''), 'a tool_use id has characters that are not allowed')
    demand(/^[\w-]{1,128}$/.test(block.name ?? ''), 'tool_use.name: String should match pattern')
    demand(block.input?.constructor === Object, 'tool_use input must be an object')
  }
  if (block.type === 'tool_result') {
    demand(!block.is_error || block.content, 'an error result is empty')
    if (Array.isArray(block.content)) block.content.forEach(checkBlock)
  }
}

function checkTool({ input_schema: schema }: Block, index: number): void {
  if (!schema) return
  const where = `tools.${index}.custom.input_schema`
  demand(schema.type === 'object', `${where}.type: Input should be 'object'`)
  demand(
    !(schema.oneOf || schema.allOf || schema.anyOf),
    `${where}: does not support oneOf, allOf, or anyOf at the top level`,
  )
  demand(!JSON.stringify(schema).includes('"items":['), `${where}: It must match JSON Schema draft 2020-12`)
  const keys = Object.keys(Object(schema.properties))
  demand(
    keys.every((key) => /^[\w.-]{1,64}$/.test(key)),
    `${where}.properties: Property keys should match pattern`,
  )
}

function checkImages(blocks: Block[]): void {
  const images = ofType(blocks, /^image$/)
  const limit = images.length > 20 ? 2_000 : 8_000
  for (const { source } of images) {
    if (source?.type !== 'base64') continue
    demand(
      /^image\/(jpeg|png|gif|webp)$/.test(source.media_type),
      "image.source.base64.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'",
    )
    const bytes = Buffer.from(source.data, 'base64')
    const { width, height } =
      source.media_type === 'image/png' && bytes.length > 24 ? imageMeta(bytes) : { width: 0, height: 0 }
    demand(
      Math.max(width, height) <= limit,
      `At least one of the image dimensions exceed max allowed size: ${limit} pixels`,
    )
  }
}

function ofType(blocks: Block[], type: RegExp): Block[] {
  return blocks.filter((block) => type.test(block.type))
}

// Cache marks move from one request to the next, and are no part of what is cached.
function flatten({ model, system = [], tools = [], messages }: Body): unknown[] {
  const unmarked = ({ cache_control: _, ...block }: Block): Block => block
  return [
    { model, system: system.map(unmarked), tools: tools.map(unmarked) },
    ...messages.flatMap(({ role, content }) => content.map((block) => ({ role, ...unmarked(block) }))),
  ]
}
