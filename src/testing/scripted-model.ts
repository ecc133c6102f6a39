import { setTimeout as sleep } from 'node:timers/promises'
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
} from '@ai-sdk/provider'
import { BelayError, newId } from '../messages/index.ts'

export interface ScriptedReply {
  reasoning?: string | string[]
  /** An array gives the deltas. A string is streamed word by word. */
  text?: string | string[]
  calls?: { name: string; args?: unknown; callId?: string }[]
  /** The pause before each delta. */
  everyMs?: number
  /** Never finish: stream the rest, then wait for a stop. */
  hold?: boolean
  /** Fail after streaming the rest. */
  error?: unknown
}

export type ScriptedRequest = LanguageModelV3CallOptions

export type Script =
  | readonly (ScriptedReply | string)[]
  | ((request: ScriptedRequest) => ScriptedReply | string | Promise<ScriptedReply | string>)

export interface ScriptedModel extends LanguageModelV3 {
  /** What it was asked, oldest first. Kept only for a list of replies: a function sees each request itself. */
  readonly requests: ScriptedRequest[]
}

/**
 * A model that says what it is told to, for tests and demos. Its token counts are counts of deltas and messages.
 *
 * @example
 * const model = scriptedModel([{ calls: [{ name: 'weather', args: { city: 'Oslo' } }] }, 'It is snowing.'])
 */
export function scriptedModel(script: Script, { provider = 'scripted', modelId = 'scripted' } = {}): ScriptedModel {
  const requests: ScriptedRequest[] = []
  const nextReply = (request: ScriptedRequest): ScriptedReply | string | Promise<ScriptedReply | string> => {
    if (typeof script === 'function') return script(request)
    const reply = script[requests.push(request) - 1]
    if (reply !== undefined) return reply
    throw new BelayError('script-ended', `The script has ${script.length} replies, and was asked for one more.`)
  }
  return {
    specificationVersion: 'v3',
    provider,
    modelId,
    supportedUrls: {},
    requests,
    doGenerate: () => Promise.reject(new BelayError('unsupported', 'A scripted model only streams.')),
    async doStream(request) {
      const reply = await nextReply(request)
      const parts = play(typeof reply === 'string' ? { text: reply } : reply, request)
      const stream = new ReadableStream<LanguageModelV3StreamPart>({
        async pull(controller) {
          const { done, value } = await parts.next()
          if (done) controller.close()
          else controller.enqueue(value)
        },
      })
      return { stream }
    },
  }
}

async function* play(reply: ScriptedReply, request: ScriptedRequest): AsyncGenerator<LanguageModelV3StreamPart> {
  const { abortSignal: signal } = request
  const { calls = [], everyMs, hold, error } = reply
  let deltas = 0
  for (const kind of ['reasoning', 'text'] as const) {
    const content = reply[kind]
    if (content === undefined) continue
    yield { type: `${kind}-start`, id: kind }
    for (const delta of typeof content === 'string' ? content.split(/(?<=\s)(?=\S)/) : content) {
      if (everyMs) await sleep(everyMs, undefined, { signal })
      deltas++
      yield { type: `${kind}-delta`, id: kind, delta }
    }
    const cutHere = (hold || error) && calls.length === 0 && (kind === 'text' || reply.text === undefined)
    if (!cutHere) yield { type: `${kind}-end`, id: kind }
  }
  for (const { name, args = {}, callId = newId('call') } of calls) {
    const input = typeof args === 'string' ? args : JSON.stringify(args)
    yield { type: 'tool-call', toolCallId: callId, toolName: name, input }
  }
  if (hold) await sleep(2 ** 31 - 1, undefined, { signal })
  if (error) throw error
  const reason = calls.length > 0 ? 'tool-calls' : 'stop'
  const usage = usageOf(request.prompt.length, deltas + calls.length)
  yield { type: 'finish', finishReason: { unified: reason, raw: reason }, usage }
}

function usageOf(input: number, output: number): LanguageModelV3Usage {
  return {
    inputTokens: { total: input, noCache: input, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: output, text: output, reasoning: 0 },
  }
}
