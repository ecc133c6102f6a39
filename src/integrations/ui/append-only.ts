import type { EventOf, ProviderMetadata, ReasoningPart, RunEvent, TextPart } from '../../messages/index.ts'

/** A stretch of text or reasoning, as the front end has it. */
export interface Block {
  id: string
  kind: 'text' | 'reasoning'
  text: string
  state: 'partial' | 'whole' | 'discarded'
  providerMetadata?: ProviderMetadata
}

export type AppendOnlyEvent =
  | { type: 'block-start' | 'block-end'; block: Block }
  /** `text` is empty where only the block's state changed. `resumed`: a discarded block counts again. */
  | { type: 'block-delta'; block: Block; text: string; resumed?: boolean }
  | Exclude<RunEvent, EventOf<'text-delta' | 'reasoning-delta'>>

/** After any of these, the reply can no longer be retried. */
const SETTLING = new Set<RunEvent['type']>(['tool-start', 'tool-end', 'permission-asked', 'step-finish', 'finish'])

/**
 * Rewrites a run's events for a protocol that can add text but never take it back, which a retry would need.
 * Calls and sources are held until their reply can no longer be retried, but streamed arguments are not. A retry that repeats what is shown continues its block;
 * one that says something else leaves that block marked as discarded.
 */
export class AppendOnlyStream {
  #output: AppendOnlyEvent[] = []
  /** The blocks of this reply. They stay open, so that they can still be marked. */
  #open: Block[] = []
  readonly #byPart = new Map<string, Block>()
  /** The discarded blocks that the retry may yet repeat, in order. */
  #resumable: Block[] = []
  /** A part of the retry that so far only repeats the start of the first discarded block. */
  #repeating: Block | undefined
  /** The events that are held back: the reply's first call or file, and all that follow it. */
  #held: RunEvent[] = []
  /** These are held apart, so that the text which cites them still streams. */
  #sources: EventOf<'part'>[] = []
  /** The part ids of this attempt's calls whose arguments have been streamed. */
  readonly #streamed = new Set<string>()

  push(event: RunEvent): AppendOnlyEvent[] {
    if (event.type === 'retry') this.#discard()
    if (SETTLING.has(event.type)) this.#settle()
    const holds = event.type === 'tool-call' || (event.type === 'part' && event.part.type === 'file')
    if (event.type === 'part' && event.part.type === 'source') this.#sources.push(event)
    else if (event.type === 'tool-input-delta' && this.#mayStream(event.partId)) this.#forward(event)
    else if (holds || this.#held.length > 0) this.#held.push(event)
    else this.#forward(event)
    return this.#output.splice(0)
  }

  /** A call's arguments may pass what is held only if all of that has been shown, or the parts would change places. */
  #mayStream(partId: string): boolean {
    if (this.#held.every((event) => event.type === 'tool-call' && this.#streamed.has(event.partId)))
      this.#streamed.add(partId)
    return this.#streamed.has(partId)
  }

  holds(callId: string): boolean {
    return this.#held.some((event) => event.type === 'tool-call' && event.callId === callId)
  }

  #forward(event: RunEvent): void {
    if (event.type === 'text-delta' || event.type === 'reasoning-delta') {
      this.#write(event.partId, event.type === 'text-delta' ? 'text' : 'reasoning', event.offset, event.text)
    } else if (event.type === 'part' && (event.part.type === 'text' || event.part.type === 'reasoning')) {
      this.#complete(event.part)
    } else {
      const shown = event.type === 'part' && (event.part.type === 'tool' || event.part.type === 'file')
      if (shown || event.type === 'tool-call' || event.type === 'tool-input-delta') this.#diverge()
      this.#output.push(event)
    }
  }

  #write(id: string, kind: Block['kind'], offset: number, text: string): void {
    const known = this.#byPart.get(id)
    if (known) {
      const fresh = text.slice(known.text.length - offset)
      if (fresh) this.#append(known, fresh)
      return
    }
    if (this.#repeating && this.#repeating.id !== id) this.#diverge()
    const soFar = (this.#repeating?.text.slice(0, offset) ?? '') + text
    this.#repeating = { id, kind, text: soFar, state: 'partial' }
    const resumable = this.#resumable[0]?.kind === kind ? this.#resumable[0] : undefined
    if (resumable && soFar.startsWith(resumable.text)) {
      this.#resumable.shift()
      this.#repeating = undefined
      this.#byPart.set(id, Object.assign(resumable, { state: 'partial' }))
      this.#append(resumable, soFar.slice(resumable.text.length), true)
    } else if (!resumable?.text.startsWith(soFar)) this.#diverge()
  }

  #complete({ id, type, text, interrupted, providerMetadata }: TextPart | ReasoningPart): void {
    this.#write(id, type, 0, text)
    if (this.#repeating) this.#diverge()
    const block = this.#byPart.get(id)
    if (block) this.#append(Object.assign(block, { state: interrupted ? 'partial' : 'whole', providerMetadata }), '')
  }

  /** Call this when the retry says something new. That comes after the discarded blocks, so none can be resumed. */
  #diverge(): void {
    for (const block of this.#resumable.splice(0)) this.#end(block)
    if (!this.#repeating) return
    const { text } = this.#repeating
    const block = { ...this.#repeating, text: '' }
    this.#repeating = undefined
    this.#open.push(block)
    this.#byPart.set(block.id, block)
    this.#output.push({ type: 'block-start', block: { ...block } })
    this.#append(block, text)
  }

  #discard(): void {
    this.#held = []
    this.#sources = []
    this.#streamed.clear()
    this.#repeating = undefined
    this.#byPart.clear()
    this.#resumable = [...this.#open]
    for (const block of this.#open) {
      this.#append(Object.assign(block, { state: 'discarded', providerMetadata: undefined }), '')
    }
  }

  #settle(): void {
    for (const event of this.#held.splice(0)) this.#forward(event)
    this.#diverge()
    for (const block of this.#open) this.#end(block)
    this.#output.push(...this.#sources.splice(0))
    this.#byPart.clear()
    this.#streamed.clear()
  }

  #append(block: Block, text: string, resumed = false): void {
    block.text += text
    this.#output.push({ type: 'block-delta', block: { ...block }, text, resumed })
  }

  #end(block: Block): void {
    this.#open = this.#open.filter((other) => other !== block)
    this.#output.push({ type: 'block-end', block })
  }
}
