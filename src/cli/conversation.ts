import { EventEmitter } from 'node:events'
import type { Run } from '../agent/index.ts'
import {
  type BelayError,
  type EventOf,
  newId,
  type PermissionMode,
  promptText,
  type RunEvent,
  type RunStatus,
  type StopMode,
  type WaitingPrompt,
} from '../messages/index.ts'
import type { PromptOptions, Runtime, Session } from '../session/index.ts'
import { assertIdle, busy, hasParkedTurn } from './busy.ts'
import { EXIT, exitCodeOf } from './exit.ts'
import { withAdvice } from './history/advice.ts'
import type { Mode } from './mode.ts'
import type { TurnEvent } from './render/turn.ts'
import { WaitingPrompts, type WhenBusy } from './waiting.ts'

interface ConversationEvents {
  /** The events of every turn that this process runs, including queued turns. */
  event: [event: TurnEvent, sessionId: string]
  /** Prompts that will not run, and are the user's again. */
  unsent: [prompts: string[]]
  /** `session` has become another. */
  session: []
}

/** The session that a command is working in. A new session is stored only with its first prompt. */
export class Conversation extends EventEmitter<ConversationEvents> {
  readonly waiting = new WaitingPrompts()
  readonly worktree: string
  readonly #runtime: Runtime
  readonly #mode: Mode
  #session: Session | undefined
  #queue: Promise<unknown> = Promise.resolve()
  /** The requests whose turns have yet to begin. */
  #starting = 0
  #running = false
  #parked = false
  /** Present while an undo or a redo is carried out. */
  #undo: AbortController | undefined
  /** What the latest turn to change files changed. A run's own events leave that out. */
  #changes: EventOf<'session.diff'> | undefined

  constructor(runtime: Runtime, worktree: string, mode: Mode) {
    super()
    this.#runtime = runtime
    this.worktree = worktree
    this.#mode = mode
    runtime.events.subscribeAllCallback(({ event, sessionId }) => {
      if (!event.type.startsWith('session.')) this.#onRunEvent(event as RunEvent, sessionId)
      else if (event.type === 'session.diff' && !event.revert && event.files.length > 0) {
        this.#changes = event
        this.emit('event', event, sessionId)
      }
    })
  }

  get session(): Session | undefined {
    return this.#session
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

  /** Goes on with the session that `find` gives. A busy one is refused, unless its turn is parked and `canAnswer`. */
  open(find: (runtime: Runtime) => Promise<Session>, canAnswer: boolean): Promise<Session> {
    return this.#inOrder(async () => {
      const session = await find(this.#runtime)
      const parked = canAnswer && (await hasParkedTurn(session, this.#runtime))
      await (parked ? this.#mode.applyTo(session) : prepareSession(session, this.#mode))
      this.#parked = parked
      this.#setSession(session)
      return session
    })
  }

  /** The parked turn has been ended, or has gone on in another process. Its queued prompts go with it. */
  leaveParked(): void {
    if (!this.#parked) return
    this.#parked = false
    this.waiting.takeAll()
  }

  /** Runs one turn to its end, handing each event to `watch`. To a script, a turn with no answer has failed. */
  async turn(prompt: string, watch: (event: TurnEvent, sessionId: string) => void): Promise<RunStatus> {
    const run = await this.#start(prompt)
    const sessionId = run.sessionId as string
    let answered = true
    for await (const event of run) {
      if (event.type === 'notice' && event.code === 'empty-reply') answered = false
      if (event.type === 'finish' && this.#changes?.messageId === event.messageId) watch(this.#changes, sessionId)
      watch(event, sessionId)
    }
    const { status } = await run.result
    return status === 'completed' && !answered ? 'failed' : status
  }

  /** Starts a turn, or leaves the prompt with the running one. Resolves once the prompt is stored. */
  async send(text: string, whenBusy: WhenBusy): Promise<void> {
    if (!this.busy) return void (await this.#start(text))
    const id = newId('msg')
    this.waiting.add(id, text, whenBusy)
    try {
      const run = await this.#prompt(text, { id, whenBusy })
      void run.result.then(({ error }) => error && this.waiting.remove(id) && this.emit('unsent', [text]))
    } catch (error) {
      this.waiting.remove(id)
      throw error
    }
  }

  /** Resolves when the compaction ends. Once it has begun, its events report any failure. */
  async compact(): Promise<void> {
    let begun = false
    const begin = (): unknown => (begun = true)
    this.once('event', begin)
    this.#starting++
    try {
      await this.#session?.compact({ messages: 'turn' })
    } catch (error) {
      if (!begun) throw error
    } finally {
      this.#starting--
      this.off('event', begin)
    }
  }

  stop(mode: StopMode): void {
    if (this.#undo) {
      this.#undo.abort()
      // Through `#inOrder`, the stop would wait for the very undo that it is to stop. The undo reports how it ended.
      this.#session?.stop(mode, { wait: false, keepUnsent: true }).catch(() => {})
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
    if (!this.#parked) return this.#stop('graceful', [])
    this.waiting.inherit(prompts)
    for (const { id, state } of prompts.toReversed()) if (state === 'unsent') await this.takeBack(id)
  }

  /** Hands a waiting prompt back as `unsent`. Gives false if it is too late for that. */
  async takeBack(id: string): Promise<boolean> {
    const prompt = this.waiting.all.find((one) => one.id === id)
    if (!prompt) return false
    const result = await this.withSession((session) => session.removeWaiting(id))
    if (!result?.removed) return false
    this.waiting.remove(id)
    this.emit('unsent', [prompt.text])
    return true
  }

  /** The next prompt begins a new session. */
  renew(): void {
    this.#setSession(undefined)
  }

  /** Runs `job` after the work for earlier key presses. Gives `undefined` before the first prompt. */
  withSession<T>(job: (session: Session, runtime: Runtime) => Promise<T>): Promise<T | undefined> {
    return this.#inOrder(async () => this.#session && job(this.#session, this.#runtime))
  }

  /** Like `withSession`, for work that is about the folder's other sessions too. */
  withRuntime<T>(job: (runtime: Runtime) => Promise<T>): Promise<T> {
    return this.#inOrder(() => job(this.#runtime))
  }

  gc(): ReturnType<Runtime['gc']> {
    return this.#runtime.gc()
  }

  permissions(): ReturnType<Mode['of']> {
    return this.#inOrder(() => this.#mode.of(this.#session))
  }

  setMode(mode: PermissionMode): Promise<void> {
    return this.#inOrder(async () => {
      this.#mode.choose(mode)
      if (this.#session) await this.#mode.applyTo(this.#session)
    })
  }

  /** Forces the running turn and stores its end. The prompts that wait stay in the session, unsent. */
  close(): Promise<void> {
    return this.#inOrder(() => this.#runtime.close())
  }

  #setSession(session: Session | undefined): void {
    this.#session = session
    this.emit('session')
  }

  #start(text: string): Promise<Run> {
    this.#starting++
    return this.#prompt(text, { whenBusy: 'reject' }).finally(() => this.#starting--)
  }

  async #prompt(text: string, options: PromptOptions): Promise<Run> {
    const { run } = await this.#inOrder(async () => {
      const session = this.#session ?? (await this.#runtime.createSession({ worktree: this.worktree }))
      if (!this.#session) this.#setSession(session)
      if (options.whenBusy === 'reject') await prepareSession(session, this.#mode)
      // The promise is wrapped in an object, so that a stop does not queue until the prompt is stored.
      return { run: session.prompt(text, { ...options, messages: 'turn' }) }
    })
    return run.catch(async (error: BelayError) => {
      if (error.code === 'busy') throw busy(this.#session)
      throw this.#session ? await withAdvice(error, this.#session) : error
    })
  }

  /** `typed` is handed back if the session has nothing, as when a stop from elsewhere took the prompts first. */
  #stop(mode: StopMode, typed: string[]): void {
    const known = this.waiting.takeAll()
    void this.#inOrder(async () => {
      // The run is stopped before the store is written, and reports a store failure itself, so it is ignored here.
      const stopped = await this.#session?.stop(mode, { wait: false }).catch(() => ({ unsent: known }))
      const unsent = stopped?.unsent.length ? stopped.unsent.map(promptText) : typed
      if (unsent.length > 0) this.emit('unsent', unsent)
    })
  }

  #onRunEvent(event: RunEvent, sessionId: string): void {
    if (event.type === 'run-start' || event.type === 'finish') {
      this.#running = event.type === 'run-start'
      this.#parked = event.type === 'finish' && event.status === 'waiting'
    }
    if (event.type === 'run-start') this.waiting.remove(event.messageId)
    if (event.type === 'message') this.waiting.remove(event.message.id)
    this.emit('event', event, sessionId)
    if (event.type !== 'finish' || this.#parked || event.cause?.source === 'shutdown') return
    const typed = this.waiting.all.map(({ text }) => text)
    if (exitCodeOf(event.status) === EXIT.done) this.#takeBackInherited()
    // Queued prompts assumed that this turn would finish, so give them back to the user.
    else if (typed.length > 0) this.#stop('graceful', typed)
  }

  /** Their process may be gone, and then they would wait for ever. One that cannot be taken back is no longer shown. */
  #takeBackInherited(): void {
    for (const { id } of this.waiting.all.filter(({ isInherited }) => isInherited).toReversed()) {
      const forget = (): unknown => this.waiting.remove(id)
      this.takeBack(id).then(forget, forget)
    }
  }

  /** Keys are acted on in the order in which they were pressed, even while the session is being created. */
  #inOrder<T>(job: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(job)
    this.#queue = done.catch(() => {})
    return done
  }
}

/** Readies a session for this command's turn. One that runs elsewhere is refused, and its mode left alone. */
async function prepareSession(session: Session, mode: Mode): Promise<void> {
  await assertIdle(session)
  await mode.applyTo(session)
}
