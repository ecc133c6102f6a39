import type { Emit, EventBody, Message, RunEvent, SessionEvent, SessionStatus, ToolPart } from '../messages/index.ts'
import { BelayError, beginsTurn, foldEvent } from '../messages/index.ts'
import type { TurnRecorder } from '../record/index.ts'
import { StatusOfRun } from '../record/index.ts'
import type { Broadcast } from './events/broadcast.ts'
import { Feed } from './events/feed.ts'
import type { RunTrace } from './events/tracer.ts'

export interface TurnOptions {
  runId: string
  messageId: string
  trace: RunTrace | undefined
  broadcast: Broadcast | undefined
  /** For a sub-agent: passes each event on to the run that started it. */
  relay: ((event: RunEvent) => void) | undefined
}

/** The conversation of one run. Its messages change only through its events, so readers can rebuild them exactly. */
export class Turn {
  readonly runId: string
  readonly feed = new Feed()
  /** Is called with each call that the provider has run, in time for what it emits to be stored along with it. */
  onProviderCall: ((call: ToolPart, messageId: string) => void) | undefined
  readonly #options: TurnOptions
  readonly #status = new StatusOfRun()
  #messageId: string
  #messages: Message[] = []
  #recorder: TurnRecorder | undefined

  constructor(options: TurnOptions) {
    this.runId = options.runId
    this.#messageId = options.messageId
    this.#options = options
  }

  /** The id of the prompt that began the turn. */
  get messageId(): string {
    return this.#messageId
  }

  get messages(): readonly Message[] {
    return this.#messages
  }

  /** Present once a stored session has been loaded. */
  get recorder(): TurnRecorder | undefined {
    return this.#recorder
  }

  /** Sets the conversation so far, before the first event. With a recorder, every event is stored too. */
  load(history: Message[], recorder?: TurnRecorder): void {
    this.#messages = history
    this.#recorder = recorder
  }

  /** Makes this the turn that the conversation ends in, for a run that has no prompt of its own. */
  adoptLastPrompt(): void {
    const prompt = this.#messages.findLast(beginsTurn)
    if (!prompt) {
      throw new BelayError('invalid-input', 'There is no turn to go on with. Pass a prompt, or a history that has one.')
    }
    this.#messageId = prompt.id
  }

  /** Applies an event to the messages and the store, and sends it to every reader. */
  readonly emit: Emit = (body) => {
    const event = this.#stamp(body)
    this.#deliver(event, this.#apply(event))
    if (event.type === 'part' && event.part.type === 'tool' && event.part.providerResult)
      this.onProviderCall?.(event.part, event.messageId)
    if (event.type === 'provider-call-cut') {
      const { partId: id, callId, name, args } = event
      this.onProviderCall?.({ id, type: 'tool', callId, name, args, status: 'aborted', content: '' }, event.messageId)
    }
  }

  /** Like `emit`, but readers get the event only when the returned function is called. */
  emitLater(body: EventBody): () => void {
    const event = this.#stamp(body)
    const status = this.#apply(event)
    return () => this.#deliver(event, status)
  }

  /** Like `emit`, for an event that concerns the session and is not for the run's own readers. */
  announce(event: SessionEvent): void {
    const changed = foldEvent(this.#messages, event)
    this.#recorder?.lease.log(event, changed)
    this.#options.broadcast?.publish(event)
  }

  /** Changes the body in place. It was made for this one call, and a copy of each delta shows in a profile. */
  #stamp(body: EventBody): RunEvent {
    const event = body as RunEvent
    event.runId = this.runId
    return event
  }

  /** Returns the session's new status, if the event changes it. */
  #apply(event: RunEvent): SessionStatus['type'] | undefined {
    const changed = foldEvent(this.#messages, event)
    const status = this.#status.after(event)
    this.#recorder?.record(event, changed, status)
    return status
  }

  #deliver(event: RunEvent, status: SessionStatus['type'] | undefined): void {
    const { trace, broadcast, relay } = this.#options
    this.feed.push(event)
    trace?.event(event)
    broadcast?.send(event, status)
    relay?.(event)
  }
}
