import type {
  LanguageModelV3File,
  LanguageModelV3Source,
  LanguageModelV3StreamPart,
  LanguageModelV3ToolCall,
  LanguageModelV3ToolResult,
  SharedV3Warning,
} from '@ai-sdk/provider'
import {
  callsIn,
  compactionOf,
  type Emit,
  type Message,
  newId,
  type Part,
  type ProviderMetadata,
} from '../messages/index.ts'
import { parseArgs } from './arguments.ts'
import { mergeMetadata, metadataField } from './metadata.ts'

interface Block {
  type: 'text' | 'reasoning'
  partId: string
  text: string
  metadata?: ProviderMetadata
}

interface BlockChunk {
  id: string
  delta?: string
  providerMetadata?: ProviderMetadata
}

/** A call whose arguments are streaming. */
interface StreamedCall {
  /** The provider's id, which may be empty or repeated. */
  given: string
  name: string
  /** They are chosen with its first delta. */
  ids?: { partId: string; callId: string }
  length: number
}

type WholeCall = LanguageModelV3ToolCall & Pick<StreamedCall, 'ids'>

/** The warnings that each conversation has had, since a provider repeats them with every request. */
const warned = new WeakMap<readonly Message[], Set<string>>()

/** The call ids of each conversation, kept so that no step rereads the history. A run keeps one array of messages. */
const usedCallIds = new WeakMap<readonly Message[], Set<string>>()

/** Such as `0`, `call_0` and `functions.read:0`. */
const COUNTED_ID = /(^\D*|[:_-])\d{1,6}$/

/** What each part adds to a reply's size, so that an endless run of empty parts also reaches the limit. */
const PART_SIZE = 100

/** One attempt at a reply: turns the provider's chunks into events. */
export class Draft {
  /** The parts that a retry discards. */
  readonly partIds: string[] = []
  /** About how many characters of text, reasoning and arguments have come. A chunk with no content adds none. */
  size = 0
  readonly #messages: readonly Message[]
  readonly #messageId: string
  readonly #emit: Emit
  readonly #open = { text: new Map<string, Block>(), reasoning: new Map<string, Block>() }
  #streamedCalls: StreamedCall[] | undefined
  #providerCalls: Map<string, LanguageModelV3ToolCall> | undefined
  /**
   * Blocks and calls that the provider has declared complete. It also does that for unfinished ones when its stream
   * breaks, so they are emitted only once another chunk has followed.
   */
  #held: (Block | WholeCall)[] = []

  constructor(messages: readonly Message[], messageId: string, emit: Emit) {
    this.#messages = messages
    this.#messageId = messageId
    this.#emit = emit
  }

  add(chunk: LanguageModelV3StreamPart): void {
    switch (chunk.type) {
      case 'text-start':
      case 'text-delta':
        this.#write('text', chunk)
        break
      case 'reasoning-start':
      case 'reasoning-delta':
        this.#write('reasoning', chunk)
        break
      case 'text-end':
        this.#endBlock('text', chunk)
        break
      case 'reasoning-end':
        this.#endBlock('reasoning', chunk)
        break
      case 'tool-input-start':
        this.size += PART_SIZE
        this.#release()
        if (chunk.providerExecuted) break
        this.#streamedCalls ??= []
        this.#streamedCalls.push({ given: chunk.id, name: chunk.toolName, length: 0 })
        break
      case 'tool-input-delta':
        this.size += chunk.delta.length
        this.#writeInput(chunk.id, chunk.delta)
        break
      case 'tool-call':
        this.size += PART_SIZE
        if (chunk.providerExecuted)
          this.#providerCalls = (this.#providerCalls ?? new Map()).set(chunk.toolCallId, chunk)
        else this.#held.push({ ...chunk, ids: this.#takeStreamed(chunk.toolCallId)?.ids })
        break
      case 'tool-result':
        this.size += PART_SIZE
        this.#addProviderResult(chunk)
        break
      case 'file':
        this.size += PART_SIZE
        this.#addFile(chunk)
        break
      case 'source':
        this.size += PART_SIZE
        this.#addSource(chunk)
        break
      case 'stream-start':
        for (const warning of chunk.warnings ?? []) this.#warn(warning)
        break
    }
  }

  /** Call this when the reply ends at the token limit. A last call with no input was cut off, so it is made invalid. */
  hitLimit(): void {
    const last = this.#held.at(-1)
    if (last?.type === 'tool-call' && ['', '{}'].includes(last.input.trim())) {
      this.#held[this.#held.length - 1] = { ...last, input: '(cut off at the output token limit)' }
    }
  }

  /** Gives every part its final form. */
  close(end: 'finished' | 'cut' | 'failed'): void {
    if (end !== 'failed') this.#release()
    for (const block of [...this.#held, ...this.#open.reasoning.values(), ...this.#open.text.values()]) {
      if (block.type !== 'tool-call') this.#emitBlock(block, end !== 'finished')
    }
    for (const { toolCallId: callId, toolName, input } of this.#providerCalls?.values() ?? []) {
      const at = { messageId: this.#messageId, partId: newId('prt'), callId, name: toolName }
      this.#emit({ type: 'provider-call-cut', ...at, args: parseArgs(input) })
      if (end !== 'finished') continue
      const message = `The provider began a call of ${toolName}, but its reply has no result for it. The call is left out.`
      this.#emit({ type: 'notice', code: 'provider-call-unfinished', message })
    }
  }

  #writeInput(given: string, text: string): void {
    const call = this.#streamedCalls?.findLast((call) => call.given === given)
    if (!call || !text) return
    call.ids ??= this.#newCallIds(given)
    const { name, length: offset } = call
    call.length += text.length
    this.#emit({ type: 'tool-input-delta', messageId: this.#messageId, ...call.ids, name, offset, text })
  }

  #takeStreamed(given: string): StreamedCall | undefined {
    const index = this.#streamedCalls?.findIndex((call) => call.given === given) ?? -1
    return index < 0 ? undefined : this.#streamedCalls?.splice(index, 1)[0]
  }

  #newCallIds(given: string): { partId: string; callId: string } {
    return { partId: this.#newPartId(), callId: this.#uniqueCallId(given) }
  }

  /** A provider's package leaves out a provider's tool that its model cannot use, and only warns of it. */
  #warn(warning: SharedV3Warning): void {
    if (warning.type !== 'unsupported' || !warning.feature.includes('provider-defined tool')) return
    const known = warned.get(this.#messages) ?? new Set()
    if (known.has(warning.feature)) return
    warned.set(this.#messages, known.add(warning.feature))
    const message = `The model does not support the ${warning.feature}, so it was not given all of its tools.`
    this.#emit({ type: 'notice', code: 'tool-unsupported', message })
  }

  #write(type: Block['type'], { id, delta, providerMetadata }: BlockChunk): void {
    if (this.#held.length > 0) this.#release()
    let block = this.#open[type].get(id)
    if (!block) {
      block = { type, partId: this.#newPartId(), text: '' }
      this.#open[type].set(id, block)
      this.size += PART_SIZE
    }
    if (providerMetadata) block.metadata = mergeMetadata(block.metadata, providerMetadata)
    if (!delta) return
    const offset = block.text.length
    block.text += delta
    this.size += delta.length
    const event = type === 'text' ? 'text-delta' : 'reasoning-delta'
    this.#emit({ type: event, messageId: this.#messageId, partId: block.partId, offset, text: delta })
  }

  #endBlock(type: Block['type'], { id, providerMetadata }: BlockChunk): void {
    const block = this.#open[type].get(id)
    if (!block) return
    this.#open[type].delete(id)
    block.metadata = mergeMetadata(block.metadata, providerMetadata)
    this.#held.push(block)
  }

  #release(): void {
    for (const item of this.#held.splice(0)) {
      if (item.type === 'tool-call') this.#emitCall(item)
      else this.#emitBlock(item, false)
    }
  }

  #emitBlock({ type, partId, text, metadata }: Block, interrupted: boolean): void {
    // A finished block with no text can still matter, for its signature.
    if (!text && (interrupted || !metadata)) return
    this.#emitPart({ id: partId, type, text, ...(interrupted && { interrupted }), ...metadataField(metadata) })
  }

  #emitCall(call: WholeCall): void {
    this.#emit({
      type: 'tool-call',
      messageId: this.#messageId,
      ...(call.ids ?? this.#newCallIds(call.toolCallId)),
      name: call.toolName,
      args: parseArgs(call.input),
      ...metadataField(call.providerMetadata),
    })
  }

  /** Some servers leave ids out, or count from zero in every reply. */
  #uniqueCallId(given: string): string {
    const used = usedCallIds.get(this.#messages) ?? new Set(callsIn(this.#messages).map((call) => call.callId))
    // The calls before a summary may not be loaded, and an id that is only a count may repeat one of those.
    const mayRepeat = used.has(given) || (COUNTED_ID.test(given) && this.#messages.some(compactionOf))
    // Without dashes it fits OpenAI's limit of 40 characters.
    const id = given && !mayRepeat ? given : newId('call').replaceAll('-', '')
    usedCallIds.set(this.#messages, used.add(id))
    return id
  }

  /**
   * A call that the provider runs is recorded only with its result, because a prompt may not hold one without the
   * other.
   */
  #addProviderResult(result: LanguageModelV3ToolResult): void {
    const call = this.#providerCalls?.get(result.toolCallId)
    if (!call || result.preliminary) return
    this.#providerCalls?.delete(result.toolCallId)
    this.#release()
    this.#emitPart({
      id: this.#newPartId(),
      type: 'tool',
      callId: call.toolCallId,
      name: call.toolName,
      args: parseArgs(call.input),
      status: result.isError ? 'failed' : 'succeeded',
      content: '',
      details: result.result,
      providerResult: metadataField(result.providerMetadata),
      ...metadataField(call.providerMetadata),
    })
  }

  #addFile({ mediaType, data, providerMetadata }: LanguageModelV3File): void {
    this.#release()
    const id = this.#newPartId()
    this.#emitPart({ id, type: 'file', mediaType, data: fileData(data), ...metadataField(providerMetadata) })
  }

  #addSource({ id: sourceId, ...source }: LanguageModelV3Source): void {
    // Providers leave `undefined` in a source, and a part is plain JSON.
    this.#emitPart(JSON.parse(JSON.stringify({ ...source, id: this.#newPartId(), sourceId })))
  }

  #emitPart(part: Part): void {
    this.#emit({ type: 'part', messageId: this.#messageId, part })
  }

  #newPartId(): string {
    const id = newId('prt')
    this.partIds.push(id)
    return id
  }
}

/** v3 gives the bytes or their base64; v4 wraps those, or a URL. */
function fileData(data: string | Uint8Array | { data: string | Uint8Array } | { url: URL }): string {
  if (typeof data === 'string') return data
  if (data instanceof Uint8Array) return Buffer.from(data).toString('base64')
  return 'url' in data ? String(data.url) : fileData(data.data)
}
