import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { chatCompletions } from '../../../src/exports/models.ts'
import { type Dialect, demand, demandAnswered, halves, USAGE, uniqueId } from './dialect.ts'

interface Body {
  model: string
  tools?: unknown[]
  stream_options?: { include_usage?: boolean }
  messages: {
    role: string
    content?: string | unknown[] | null
    tool_calls?: { id: string }[]
    tool_call_id?: string
  }[]
}

interface Delta {
  role?: string
  content?: string
  reasoning_content?: string
  tool_calls?: object[]
}

type Event = { choices?: { index: number; delta: Delta; finish_reason?: string }[]; usage?: object } | '[DONE]'

/** Chat Completions, through Belay's own model. */
export const openaiCompatible: Dialect<Body, Event> = {
  basePath: '/v1',
  modelId: 'local-model',
  route: /^\/v1\/chat\/completions$/,
  model: (baseURL, model) => chatCompletions({ baseURL, model }),

  encode({ reasoning = '', text, calls }, body) {
    const deltas: Delta[] = [
      { role: 'assistant' },
      ...halves(reasoning).map((reasoning_content) => ({ reasoning_content })),
      ...text.map((content) => ({ content })),
      ...calls.flatMap(({ name, args }, index) => [
        { tool_calls: [{ index, id: uniqueId('call'), type: 'function', function: { name, arguments: '' } }] },
        ...halves(args).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ]
    const usage = {
      prompt_tokens: USAGE.input,
      prompt_tokens_details: { cached_tokens: USAGE.cached },
      completion_tokens: USAGE.output,
    }
    return [
      ...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: calls.length ? 'tool_calls' : 'stop' }] },
      ...(body.stream_options?.include_usage ? [{ choices: [], usage }] : []),
      '[DONE]',
    ]
  },

  isDelta(event) {
    const delta = event === '[DONE]' ? undefined : event.choices?.[0]?.delta
    return Boolean(delta?.content || delta?.reasoning_content || delta?.tool_calls)
  },

  error: (status, message, code) => ({
    error: { message, type: status < 500 ? 'invalid_request_error' : 'server_error', code: code ?? status },
  }),

  check({ messages }) {
    const last = messages.at(-1)?.role
    demand(last === 'user' || last === 'tool', 'the request must end on a user message or a result')
    let calls: unknown[] = []
    let results: unknown[] = []
    for (const { role, content, tool_calls = [], tool_call_id } of messages) {
      if (role === 'tool') {
        results.push(tool_call_id)
        continue
      }
      demandAnswered(calls, results)
      demand(content?.length || tool_calls.length, 'a message is empty')
      calls = tool_calls.map((call) => call.id)
      results = []
    }
    demandAnswered(calls, results)
  },

  flatten: ({ model, tools, messages }) => [{ model, tools }, ...messages],
}

/** The same, through the AI SDK's package. */
export const compatiblePackage: Dialect<Body, Event> = {
  ...openaiCompatible,
  model: (baseURL, modelId) => createOpenAICompatible({ name: 'local', baseURL, includeUsage: true })(modelId),
}
