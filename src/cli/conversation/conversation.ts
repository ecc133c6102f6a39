import { EventEmitter } from 'node:events'
import type { Run } from '../../agent/index.ts'
import { promptText, type RunEvent, type StopMode, type WaitingPrompt } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { EXIT, exitCodeOf } from '../exit.ts'
import type { TurnEvent } from '../render/turn.ts'
import type { CurrentSession } from './current-session.ts'
import { WaitingPrompts, type WhenBusy } from './waiting.ts'

interface ConversationEvents {
  /** The events of every turn that this process runs, including queued turns. */
  event: [event: TurnEvent]
  /** Prompts that will not run, and are the user's again. */
  unsent: [prompts: string[]]
}

/** Starts and stops this process's work in the current session, and knows whether there is any. */
export class Conversation extends EventEmitter<ConversationEvents> {
  readonly current: CurrentSession
  readonly waiting: WaitingPrompts
  /** The requests whose turns have yet to begin. */
  #starting = 0
  #running = false
  #parked = false
  /** Present while an undo or a redo is carried out. */
  #undo: AbortController | undefined

  constructor(current: CurrentSession) {
    super()
    this.current = current
    this.waiting = new WaitingPrompts(current, (text) => this.emit('unsent', [text]))
    current.runtime.events.subscribeAllCallback(({ event }) => {
      if (!event.type.startsWith('session.')) this.#onRunEvent(event as RunEvent)
      else if (event.type === 'session.diff' && !event.revert && event.files.length > 0) this.emit('event', event)
    })
  }

  get session(): Session | undefined {
    return this.current.session
  }

  get worktree(): string {
    return this.current.worktree
  }

  /** Whether this process has work in the session. A turn in another process is neither stopped nor queued behind. */
  get busy(): boolean {
    return this.#running || this.#parked || this.#starting > 0 || this.waiting.all.length > 0
  }

  /** Whether the session's turn waits for answers that this process can give. */
  get parked(): boolean {
    return this.#parked
  }

  /** Whether `stop` has anything to stop. */
  get stoppable(): boolean {
    return this.busy || this.#undo !== undefined
  }

  /** As `CurrentSession.open`. A parked turn becomes this process's to answer or to stop. */
  async open(find: (runtime: Runtime) => Promise<Session>, canAnswer: boolean): Promise<void> {
    this.#parked = (await this.current.open(find, canAnswer)).parked
  }

  /** The parked turn has been ended, or has gone on in another process. Its queued prompts go with it. */
  leaveParked(): void {
    if (!this.#parked) return
    this.#parked = false
    this.waiting.forgetAll()
  }

  /** Starts a turn, and rejects if the session is busy. */
  start(text: string): Promise<Run> {
    this.#starting++
    return this.current.prompt(text, { whenBusy: 'reject' }).finally(() => this.#starting--)
  }

  /** Starts a turn, or leaves the prompt with the running one. Resolves once the prompt is stored. */
  async send(text: string, whenBusy: WhenBusy): Promise<void> {
    await (this.busy ? this.waiting.add(text, whenBusy) : this.start(text))
  }

  /** Resolves when the compaction ends. Once it has begun, its events report any failure. */
  async compact(): Promise<void> {
    let begun = false
    // From its start it counts as running, so that a command typed as soon as it has finished is not refused.
    const begin = ({ type }: TurnEvent): void => {
      if (begun || type !== 'run-start') return
      begun = true
      this.#starting--
    }
    this.on('event', begin)
    this.#starting++
    try {
      await this.session?.compact({ messages: 'turn' })
    } catch (error) {
      if (!begun) throw error
    } finally {
      if (!begun) this.#starting--
      this.off('event', begin)
    }
  }

  stop(mode: StopMode): void {
    if (this.#undo) {
      this.#undo.abort()
      // Through `inOrder`, the stop would wait for the very undo that it is to stop. The undo reports how it ended.
      this.session?.stop(mode, { wait: false, keepUnsent: true }).catch(() => {})
    }
    if (this.busy) this.#stop(mode, [])
  }

  /** Lets `stop` reach the undo that `job` carries out. `signal` tells it of a stop that comes before that has begun. */
  async undoing<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.#undo = new AbortController()
    return job(this.#undo.signal).finally(() => (this.#undo = undefined))
  }

  /** Takes back what an earlier command left unsent. What is queued behind a parked turn stays queued. */
  async reclaim(prompts: readonly WaitingPrompt[]): Promise<void> {
    if (this.#parked) await this.waiting.inherit(prompts)
    else this.#stop('graceful', [])
  }

  /** `typed` is handed back if the session has nothing, as when a stop from elsewhere took the prompts first. */
  #stop(mode: StopMode, typed: string[]): void {
    const known = this.waiting.forgetAll()
    void this.current.inOrder(async () => {
      // The run is stopped before the store is written, and reports a store failure itself, so it is ignored here.
      const stopped = await this.session?.stop(mode, { wait: false }).catch(() => ({ unsent: known }))
      const unsent = stopped?.unsent.length ? stopped.unsent.map(promptText) : typed
      if (unsent.length > 0) this.emit('unsent', unsent)
    })
  }

  #onRunEvent(event: RunEvent): void {
    if (event.type === 'run-start' || event.type === 'finish') {
      this.#running = event.type === 'run-start'
      this.#parked = event.type === 'finish' && event.status === 'waiting'
    }
    if (event.type === 'run-start') this.waiting.forget(event.messageId)
    if (event.type === 'message') this.waiting.forget(event.message.id)
    this.emit('event', event)
    if (event.type !== 'finish' || this.#parked || event.cause?.source === 'shutdown') return
    const typed = this.waiting.all.map(({ text }) => text)
    if (exitCodeOf(event.status) === EXIT.done) this.waiting.takeBackInherited()
    // Queued prompts assumed that this turn would finish, so give them back to the user.
    else if (typed.length > 0) this.#stop('graceful', typed)
  }
}
