import type { EventOf, ProviderMetadata, ReasoningPart, RunEvent, TextPart } from '../../messages/index.ts'

/** A stretch of text or reasoning, as the front end has it. */
export interface Block {
  id: string
  kind: 'text' | 'reasoning'
  text: string
  state: 'partial' | 'whole' | 'discarded'
  providerMetadata?: ProviderMetadata
}

export type Piece =
  | { type: 'block-start' | 'block-end'; block: Block }
  /** `text` is empty where only the block's state changed. `resumed`: a discarded block counts again. */
  | { type: 'block-delta'; block: Block; text: string; resumed?: boolean }
  | Exclude<RunEvent, EventOf<'text-delta' | 'reasoning-delta'>>

/** After any of these, the reply can no longer be retried. */
const SETTLING = new Set<RunEvent['type']>(['tool-start', 'tool-end', 'permission-asked', 'step-finish', 'finish'])

/**
 * Rewrites a run's events for a protocol that can add text but never take it back, which a retry would need.
 * Calls are held until their reply is safe. A retry that repeats what is shown goes on in the same block;
 * one that says something else leaves that block marked as discarded.
 */
export class Reel {
  #out: Piece[] = []
  /** The blocks of this reply. They stay open, so that they can still be marked. */
  #open: Block[] = []
  readonly #byPart = new Map<string, Block>()
  /** The discarded blocks that the retry may yet repeat, in order. */
  #stale: Block[] = []
  /** A part that so far only repeats the start of the first of them. */
  #echo: Block | undefined
  /** From the first call on, in order. */
  #held: RunEvent[] = []

  push(event: RunEvent): Piece[] {
    if (event.type === 'retry') this.#discard()
    if (SETTLING.has(event.type)) this.#settle()
    const holds = event.type === 'tool-call' || (event.type === 'part' && event.part.type === 'file')
    if (holds || this.#held.length > 0) this.#held.push(event)
    else this.#play(event)
    return this.#out.splice(0)
  }

  holds(callId: string): boolean {
    return this.#held.some((event) => event.type === 'tool-call' && event.callId === callId)
  }

  #play(event: RunEvent): void {
    if (event.type === 'text-delta' || event.type === 'reasoning-delta') {
      this.#write(event.partId, event.type === 'text-delta' ? 'text' : 'reasoning', event.offset, event.text)
    } else if (event.type === 'part' && (event.part.type === 'text' || event.part.type === 'reasoning')) {
      this.#complete(event.part)
    } else {
      const shown = event.type === 'part' && (event.part.type === 'tool' || event.part.type === 'file')
      if (shown || event.type === 'tool-call') this.#diverge()
      this.#out.push(event)
    }
  }

  #write(id: string, kind: Block['kind'], offset: number, text: string): void {
    const known = this.#byPart.get(id)
    if (known) {
      const fresh = text.slice(known.text.length - offset)
      if (fresh) this.#append(known, fresh)
      return
    }
    if (this.#echo && this.#echo.id !== id) this.#diverge()
    const said = (this.#echo?.text.slice(0, offset) ?? '') + text
    this.#echo = { id, kind, text: said, state: 'partial' }
    const stale = this.#stale[0]?.kind === kind ? this.#stale[0] : undefined
    if (stale && said.startsWith(stale.text)) {
      this.#stale.shift()
      this.#echo = undefined
      this.#byPart.set(id, Object.assign(stale, { state: 'partial' }))
      this.#append(stale, said.slice(stale.text.length), true)
    } else if (!stale?.text.startsWith(said)) this.#diverge()
  }

  #complete({ id, type, text, interrupted, providerMetadata }: TextPart | ReasoningPart): void {
    this.#write(id, type, 0, text)
    if (this.#echo) this.#diverge()
    const block = this.#byPart.get(id)
    if (block) this.#append(Object.assign(block, { state: interrupted ? 'partial' : 'whole', providerMetadata }), '')
  }

  /** Whatever comes now stands after the discarded blocks, so none of them can count again. */
  #diverge(): void {
    for (const block of this.#stale.splice(0)) this.#end(block)
    if (!this.#echo) return
    const { text } = this.#echo
    const block = { ...this.#echo, text: '' }
    this.#echo = undefined
    this.#open.push(block)
    this.#byPart.set(block.id, block)
    this.#out.push({ type: 'block-start', block: { ...block } })
    this.#append(block, text)
  }

  #discard(): void {
    this.#held = []
    this.#echo = undefined
    this.#byPart.clear()
    this.#stale = [...this.#open]
    for (const block of this.#open) {
      this.#append(Object.assign(block, { state: 'discarded', providerMetadata: undefined }), '')
    }
  }

  #settle(): void {
    for (const event of this.#held.splice(0)) this.#play(event)
    this.#diverge()
    for (const block of this.#open) this.#end(block)
    this.#byPart.clear()
  }

  #append(block: Block, text: string, resumed = false): void {
    block.text += text
    this.#out.push({ type: 'block-delta', block: { ...block }, text, resumed })
  }

  #end(block: Block): void {
    this.#open = this.#open.filter((other) => other !== block)
    this.#out.push({ type: 'block-end', block })
  }
}
