import type { JSONObject, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { type Call, Calls, isUnfinished } from './calls.ts'
import { addDetails, type Echo, metadataOf, type ReasoningField } from './echo.ts'
import { finishReasonOf, usageOf } from './finish.ts'
import type { CallDelta, Chunk, ContentItem, Delta, ReasoningDetail, Usage } from './wire.ts'

/** What the replies of one model share. */
export interface Server {
  model: string
  /** Whether its replies have a finish reason, as far as they have shown. */
  givesReasons?: 'yes' | 'no'
}

/** Turns the chunks of one reply into the AI SDK's stream parts. */
export class Reply {
  readonly #server: Server
  readonly #emit: (part: LanguageModelV3StreamPart) => void
  #hasText = false
  /** The block of reasoning that is being written. */
  #reasoning: { id: string; field: ReasoningField | undefined } | undefined
  #reasoningCount = 0
  /** Each block carries all so far, since a signature can come after the text has begun. */
  #details: ReasoningDetail[] | undefined
  #calls: Calls | undefined
  /** The id under which each call has been announced. */
  #callIds: Map<Call, string> | undefined
  #extra: JSONObject | undefined
  #reason: string | undefined
  #usage: Usage | undefined
  #hasBegun = false
  #isRefusal = false

  constructor(server: Server, emit: (part: LanguageModelV3StreamPart) => void) {
    this.#server = server
    this.#emit = emit
  }

  /** Returns the error, if the chunk reports one. */
  add(chunk: Chunk): unknown {
    const choice = chunk.choices?.[0]
    const error = chunk.object === 'error' ? chunk : chunk.error || choice?.error || chunk.x_groq?.error
    if (error) return error
    if (!this.#hasBegun && chunk.id) {
      this.#hasBegun = true
      this.#emit({ type: 'response-metadata', id: chunk.id, modelId: chunk.model ?? undefined })
    }
    this.#usage = chunk.usage ?? chunk.x_groq?.usage ?? choice?.usage ?? this.#usage
    if (!choice || choice.index) return undefined
    const delta = choice.delta ?? choice.message
    if (delta) this.#addDelta(delta)
    this.#reason = choice.finish_reason || this.#reason
    return undefined
  }

  get hasReason(): boolean {
    return this.#reason !== undefined
  }

  /** Ends the reply if it is whole, and returns whether it is. `isDone`: the server has said that no more will come. */
  finish(isDone: boolean): boolean {
    const calls = this.#calls?.all.filter(({ name, args }) => name || args) ?? []
    if (this.#reason) this.#server.givesReasons = 'yes'
    else if (!isDone || calls.some(isUnfinished)) return false
    else if (!this.#usage && this.#server.givesReasons !== 'no') {
      // A gateway may say that it is done though its source broke off. Only a server that always ends so is believed.
      this.#server.givesReasons ??= 'no'
      return false
    }

    this.#endReasoning()
    if (this.#hasText) this.#emit({ type: 'text-end', id: 'text', ...this.#signed({ extra: this.#extra }) })
    for (const call of calls) {
      const id = this.#announce(call)
      this.#emit({ type: 'tool-input-end', id })
      this.#emit({ type: 'tool-call', toolCallId: id, toolName: call.name, input: call.args, ...this.#signed(call) })
    }
    const ifStop = this.#isRefusal ? 'content-filter' : calls.length > 0 ? 'tool-calls' : 'stop'
    this.#emit({ type: 'finish', finishReason: finishReasonOf(this.#reason, ifStop), usage: usageOf(this.#usage) })
    return true
  }

  #addDelta(delta: Delta): void {
    const { content, reasoning_content, reasoning, reasoning_details: details } = delta
    if (reasoning_content) this.#think(reasoning_content, 'reasoning_content')
    else if (reasoning) this.#think(reasoning, 'reasoning')
    if (details?.length) {
      // Where both come, they hold the same text.
      const text = reasoning_content || reasoning ? '' : details.map(({ text, summary }) => text ?? summary).join('')
      this.#think(text, undefined)
      this.#details ??= []
      addDetails(this.#details, details)
    }
    if (typeof content === 'string') this.#say(content)
    else if (content) for (const item of content) this.#addItem(item)
    if (delta.refusal) {
      this.#isRefusal = true
      this.#say(delta.refusal)
    }
    if (delta.tool_calls) for (const piece of delta.tool_calls) this.#addCall(piece)
    else if (delta.function_call) this.#addCall({ function: delta.function_call })
    this.#extra ??= delta.extra_content ?? undefined
  }

  #addItem({ text, thinking }: ContentItem): void {
    if (text) this.#say(text)
    if (typeof thinking === 'string') this.#think(thinking, 'content')
    else if (thinking) this.#think(thinking.map((item) => item.text).join(''), 'content')
  }

  #think(text: string, field: ReasoningField | undefined): void {
    if (!this.#reasoning) {
      this.#reasoning = { id: `reasoning-${this.#reasoningCount++}`, field }
      this.#emit({ type: 'reasoning-start', id: this.#reasoning.id })
    }
    if (text) this.#emit({ type: 'reasoning-delta', id: this.#reasoning.id, delta: String(text) })
  }

  #endReasoning(): void {
    if (!this.#reasoning) return
    const { id, field } = this.#reasoning
    const echo = this.#details ? { details: structuredClone(this.#details) } : { field }
    this.#emit({ type: 'reasoning-end', id, providerMetadata: metadataOf(this.#server.model, echo) })
    this.#reasoning = undefined
  }

  #say(text: string): void {
    if (!text) return
    this.#endReasoning()
    if (!this.#hasText) this.#emit({ type: 'text-start', id: 'text' })
    this.#hasText = true
    this.#emit({ type: 'text-delta', id: 'text', delta: text })
  }

  #addCall(piece: CallDelta): void {
    this.#endReasoning()
    this.#calls ??= new Calls()
    const { call, text } = this.#calls.add(piece)
    const wasAnnounced = this.#callIds?.has(call)
    // Until the arguments begin, the name or the id may be yet to come. A first `{}` may be replaced.
    if (!call.name || !call.args || (!wasAnnounced && call.args === '{}')) return
    const id = this.#announce(call)
    this.#emit({ type: 'tool-input-delta', id, delta: wasAnnounced ? text : call.args })
  }

  #announce(call: Call): string {
    this.#callIds ??= new Map()
    const known = this.#callIds.get(call)
    if (known) return known
    const isUsable = call.id && ![...this.#callIds.values()].includes(call.id)
    const id = isUsable ? String(call.id) : `call_${crypto.randomUUID().replaceAll('-', '')}`
    this.#callIds.set(call, id)
    this.#emit({ type: 'tool-input-start', id, toolName: call.name })
    return id
  }

  #signed({ extra }: Echo): Pick<Extract<LanguageModelV3StreamPart, { type: 'text-end' }>, 'providerMetadata'> {
    return extra ? { providerMetadata: metadataOf(this.#server.model, { extra }) } : {}
  }
}
