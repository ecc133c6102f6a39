import {
  ApiError,
  type Client,
  type Message,
  newId,
  type PermissionMode,
  type PromptInput,
  type StopMode,
  type WaitingPrompt,
} from '../belay.ts'
import { explain } from '../state/explain.ts'
import { untilAnswered } from './repeat.ts'
import type { BySession } from './spare-copies.ts'
import { TabValue } from './tab-value.ts'

/** Stands for the session of a chat that has none yet. */
export const NEW_CHAT = ''

/** An accepted prompt shows until the session's events have it. They count as lost after a shorter silence than this. */
const ACCEPTED_MS = 30_000
/** A browser can restore a tab days later. A prompt that is older than this then waits for the person. */
const STALE_MS = 5 * 60_000

/** A prompt that the session's events have not shown yet. */
export interface OutgoingPrompt {
  id: string
  sessionId: string
  input: PromptInput
  /** Names this press of Send, so that the server can tell a late copy of its request from a later press. */
  key: string
  sentAt: number
  /** `stopping`: a stop came while it was on its way. `unsent`: it stays here until the person decides. */
  state: 'sending' | 'accepted' | 'stopping' | 'unsent'
  /** A request for it has left, so the server may have it. */
  hasLeft?: boolean
  /** The stop that came after it. If the prompt turns out to have arrived, that stop is made again. */
  stop?: StopMode
  /** Why it is unsent, unless a stop is the cause. */
  refusal?: string
  /** For a prompt that waits in the session as unsent, and is sent again: the run that it had there. */
  earlierRunId?: string
}

interface OutgoingStop {
  id: string
  sessionId: string
  mode: StopMode
  /** The keys of the prompts that were on their way, which the server is to refuse if they arrive after it. */
  withdraw?: string[]
}

interface Contents {
  prompts: OutgoingPrompt[]
  stops: OutgoingStop[]
  /** The mode for the session that the new chat has yet to create. */
  firstMode?: PermissionMode
}

interface OutboxListeners {
  /** The new chat has its session. */
  onCreated(sessionId: string): void
  onStopRefused(error: unknown): void
}

/**
 * The prompts and stops that this tab has yet to deliver. They outlast a reload, and each is repeated under its id until
 * the server answers.
 *
 * A session's prompts leave one at a time, in order. A stop leaves at once: it holds back the prompts that were typed
 * before it, and those typed after it wait for its answer, so that it cannot hit them.
 */
export class Outbox {
  readonly contents = new TabValue<Contents, OutgoingPrompt[]>('outbox', { prompts: [], stops: [] }, undelivered)
  readonly #client: Client
  /** The deliveries under way, by the id of the prompt or stop. */
  readonly #deliveries = new Map<string, AbortController>()
  #listeners: OutboxListeners | undefined

  constructor(client: Client) {
    this.#client = client
  }

  /** Delivers until the function that it returns is called. */
  start(listeners: OutboxListeners): () => void {
    this.#listeners = listeners
    const prompts = this.#prompts
      .filter(({ state }) => state !== 'accepted')
      .map((prompt) => (Date.now() - prompt.sentAt > STALE_MS ? heldBack(prompt) : prompt))
    this.#update({ prompts })
    return () => {
      this.#listeners = undefined
      this.#deliverWhatIsDue()
    }
  }

  /** Takes over, as unsent, the prompts that closed tabs did not deliver to a session. */
  recover(sessionId: string): Promise<void> {
    return this.contents.spares.takeOver(sessionId, (left) => {
      this.#update({ prompts: [...this.#prompts, ...left.filter(({ id }) => !this.#find(id)).map(heldBack)] })
    })
  }

  /** To send an unsent prompt again, pass its ids as `earlier`. */
  send(sessionId: string, input: PromptInput, earlier?: { id: string; runId?: string }): void {
    const id = earlier?.id ?? newId('msg')
    const { hasLeft } = this.#find(id) ?? {}
    const prompt: OutgoingPrompt = {
      id,
      sessionId,
      input,
      key: newId('key'),
      sentAt: Date.now(),
      state: 'sending',
      hasLeft,
      earlierRunId: earlier?.runId,
    }
    this.#update({ prompts: [...this.#prompts.filter((other) => other.id !== id), prompt] })
  }

  stop(sessionId: string, mode: StopMode): void {
    const prompts = this.#prompts.map((prompt): OutgoingPrompt => {
      if (prompt.sessionId !== sessionId || (prompt.state !== 'sending' && prompt.state !== 'stopping')) return prompt
      return prompt.hasLeft ? { ...prompt, state: 'stopping', stop: mode } : { ...prompt, state: 'unsent' }
    })
    const isRepeat = this.contents.get().stops.some((stop) => stop.sessionId === sessionId && stop.mode === mode)
    const withdraw = prompts
      .filter((prompt) => prompt.sessionId === sessionId && prompt.state === 'stopping')
      .map(({ key }) => key)
    this.#update({ prompts, stops: this.#stopsWith(sessionId, isRepeat ? undefined : mode, withdraw) })
  }

  remove(id: string): void {
    this.#update({ prompts: this.#prompts.filter((prompt) => prompt.id !== id) })
  }

  setFirstMode(mode: PermissionMode): void {
    this.#update({ firstMode: mode })
  }

  /** Lets go of the prompts that the session has. To repeat one could start it again after a stop. */
  reconcile(sessionId: string, messages: Message[], waiting: WaitingPrompt[]): void {
    for (const prompt of this.#prompts.filter((prompt) => prompt.sessionId === sessionId)) {
      const message = messages.findLast(({ id }) => id === prompt.id)
      const waits = findWaiting(waiting, prompt)
      if (!message && !waits) continue
      const isActive = message ? !message.outcome : waits?.state !== 'unsent'
      const stops = this.#stopsWith(sessionId, isActive ? prompt.stop : undefined)
      this.#update({ prompts: this.#prompts.filter(({ id }) => id !== prompt.id), stops })
    }
  }

  get #prompts(): OutgoingPrompt[] {
    return this.contents.get().prompts
  }

  #find(id: string): OutgoingPrompt | undefined {
    return this.#prompts.find((prompt) => prompt.id === id)
  }

  #promptsWith(id: string, changes: Partial<OutgoingPrompt>): OutgoingPrompt[] {
    return this.#prompts.map((prompt) => (prompt.id === id ? { ...prompt, ...changes } : prompt))
  }

  /** An earlier stop of the session stays, since the next prompt must wait until every stop has been answered. */
  #stopsWith(sessionId: string, mode: StopMode | undefined, withdraw?: string[]): OutgoingStop[] {
    const { stops } = this.contents.get()
    return mode && sessionId !== NEW_CHAT ? [...stops, { id: newId('stp'), sessionId, mode, withdraw }] : stops
  }

  #update(changes: Partial<Contents>): void {
    this.contents.update(changes)
    this.#deliverWhatIsDue()
  }

  /** Starts each delivery whose turn it is, and abandons those that are no longer wanted. */
  #deliverWhatIsDue(): void {
    const { prompts, stops } = this.contents.get()
    const due = new Map<string, (signal: AbortSignal) => Promise<void>>()
    for (const stop of stops) due.set(stop.id, (signal) => this.#deliverStop(stop, signal))
    const blocked = new Set(stops.map(({ sessionId }) => sessionId))
    for (const prompt of prompts) {
      if (prompt.state === 'stopping' || (prompt.state === 'sending' && !blocked.has(prompt.sessionId))) {
        due.set(prompt.id, (signal) => this.#deliverPrompt(prompt, signal))
        blocked.add(prompt.sessionId)
      }
    }
    if (!this.#listeners) due.clear()

    for (const [id, delivery] of this.#deliveries) {
      if (due.has(id)) continue
      delivery.abort()
      this.#deliveries.delete(id)
    }
    for (const [id, deliver] of due) {
      if (this.#deliveries.has(id)) continue
      const delivery = new AbortController()
      this.#deliveries.set(id, delivery)
      // A delivery changes the contents, which must not happen in the middle of this loop.
      queueMicrotask(() => deliver(delivery.signal))
    }
  }

  async #deliverStop({ id, sessionId, mode, withdraw }: OutgoingStop, signal: AbortSignal): Promise<void> {
    try {
      await untilAnswered(this.#client, { signal }, (client) =>
        client.stop(sessionId, mode, { id, withdraw, keepUnsent: true, escalate: false }),
      )
    } catch (error) {
      if (signal.aborted || isSignedOut(error)) return
      this.#listeners?.onStopRefused(error)
    }
    this.#update({ stops: this.contents.get().stops.filter((stop) => stop.id !== id) })
  }

  async #deliverPrompt({ id, input }: OutgoingPrompt, signal: AbortSignal): Promise<void> {
    let outcome: Partial<OutgoingPrompt>
    try {
      const bytes = JSON.stringify(input).length
      const hasArrived = await untilAnswered(this.#client, { signal, bytes }, (client) => this.#post(client, id))
      outcome = { state: hasArrived ? 'accepted' : 'unsent' }
    } catch (error) {
      if (isSignedOut(error)) return
      const isWithdrawn = error instanceof ApiError && error.code === 'prompt-withdrawn'
      outcome = { state: 'unsent', refusal: isWithdrawn ? undefined : explain(error) }
    }
    const prompt = this.#find(id)
    if (signal.aborted || !prompt) return
    // The first stop may have overtaken the prompt.
    const stops = this.#stopsWith(prompt.sessionId, outcome.refusal ? undefined : prompt.stop)
    const isAccepted = outcome.state === 'accepted'
    this.#update({ prompts: this.#promptsWith(id, { ...outcome, stop: isAccepted ? undefined : prompt.stop }), stops })
    if (isAccepted) setTimeout(() => this.#find(id)?.state === 'accepted' && this.remove(id), ACCEPTED_MS)
  }

  /** Makes one try. Resolves with false if the prompt has been stopped, and so is not to be sent. */
  async #post(client: Client, id: string): Promise<boolean> {
    const prompt = this.#find(id)
    if (prompt?.state !== 'sending') return false
    const { input, key, hasLeft } = prompt
    this.#update({ prompts: this.#promptsWith(id, { hasLeft: true }) })
    const sessionId = prompt.sessionId === NEW_CHAT ? await this.#createSession(client, id) : prompt.sessionId
    // An earlier try may have arrived, and been stopped from elsewhere since.
    if (hasLeft && findWaiting((await client.getSession(sessionId)).waiting, prompt)) return true
    if (this.#find(id)?.state !== 'sending') return false
    const content = typeof input === 'string' ? { text: input } : { parts: input }
    await client.prompt(sessionId, { ...content, id, key, whenBusy: 'queue' })
    return true
  }

  /** The id of the first prompt is the key that makes this safe to repeat. */
  async #createSession(client: Client, promptId: string): Promise<string> {
    const { id } = await client.createSession({ key: promptId })
    // The person may choose another mode while this one is being set.
    let mode: PermissionMode | undefined
    while (mode !== this.contents.get().firstMode) {
      mode = this.contents.get().firstMode
      if (mode) await client.setPermissionMode(id, mode)
    }
    const prompts = this.#prompts.map((prompt) =>
      prompt.sessionId === NEW_CHAT ? { ...prompt, sessionId: id } : prompt,
    )
    this.#update({ prompts, firstMode: undefined })
    this.#listeners?.onCreated(id)
    return id
  }
}

function undelivered({ prompts }: Contents): BySession<OutgoingPrompt[]> {
  const bySession: BySession<OutgoingPrompt[]> = {}
  for (const prompt of prompts) {
    if (prompt.state !== 'accepted') bySession[prompt.sessionId] = [...(bySession[prompt.sessionId] ?? []), prompt]
  }
  return bySession
}

/** A prompt from an earlier visit must not start by itself. */
function heldBack(prompt: OutgoingPrompt): OutgoingPrompt {
  if (prompt.state === 'unsent') return prompt
  return { ...prompt, state: 'unsent', refusal: 'The page was closed before the server had confirmed this.' }
}

function findWaiting(waiting: WaitingPrompt[], prompt: OutgoingPrompt): WaitingPrompt | undefined {
  return waiting.find(({ id, runId }) => id === prompt.id && runId !== prompt.earlierRunId)
}

/** The page then asks for a new token, and the outbox goes on with that. */
function isSignedOut(error: unknown): boolean {
  return error instanceof ApiError && error.status === 401
}
