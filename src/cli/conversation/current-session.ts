import { EventEmitter } from 'node:events'
import type { Run } from '../../agent/index.ts'
import type { BelayError, PermissionMode } from '../../messages/index.ts'
import type { PromptOptions, Runtime, Session } from '../../session/index.ts'
import { withAdvice } from '../history/advice.ts'
import { assertIdle, busy, hasParkedTurn } from './busy.ts'
import type { Mode } from './mode.ts'

/**
 * The session that a command is working in. Work on it is done in the order in which the keys were pressed, even while
 * the session is being created. A new session is stored only with its first prompt. `change` says that it is another.
 */
export class CurrentSession extends EventEmitter<{ change: [] }> {
  readonly runtime: Runtime
  readonly worktree: string
  readonly #mode: Mode
  #session: Session | undefined
  #lastJob: Promise<unknown> = Promise.resolve()

  constructor(runtime: Runtime, worktree: string, mode: Mode) {
    super()
    this.runtime = runtime
    this.worktree = worktree
    this.#mode = mode
  }

  get session(): Session | undefined {
    return this.#session
  }

  /** Runs `job` after the work for earlier key presses. */
  inOrder<T>(job: (runtime: Runtime) => Promise<T>): Promise<T> {
    const done = this.#lastJob.then(() => job(this.runtime))
    this.#lastJob = done.catch(() => {})
    return done
  }

  /** Like `inOrder`, but before the first prompt there is no session, and it gives `undefined`. */
  withSession<T>(job: (session: Session, runtime: Runtime) => Promise<T>): Promise<T | undefined> {
    return this.inOrder(async (runtime) => this.#session && job(this.#session, runtime))
  }

  /** Goes on with the session that `find` gives. A busy one is refused, unless its turn is parked and `canAnswer`. */
  open(find: (runtime: Runtime) => Promise<Session>, canAnswer: boolean): Promise<{ parked: boolean }> {
    return this.inOrder(async (runtime) => {
      const session = await find(runtime)
      const parked = canAnswer && (await hasParkedTurn(session, runtime))
      await (parked ? this.#mode.applyTo(session) : this.#prepare(session))
      this.#set(session)
      return { parked }
    })
  }

  /** The next prompt begins a new session. */
  renew(): void {
    this.#set(undefined)
  }

  /** Resolves once the prompt is stored. */
  async prompt(text: string, options: PromptOptions): Promise<Run> {
    const { run } = await this.inOrder(async (runtime) => {
      const session = this.#session ?? (await runtime.createSession({ worktree: this.worktree }))
      if (!this.#session) this.#set(session)
      if (options.whenBusy === 'reject') await this.#prepare(session)
      // The promise is wrapped in an object, so that a stop does not queue until the prompt is stored.
      return { run: session.prompt(text, { ...options, messages: 'turn' }) }
    })
    return run.catch(async (error: BelayError) => {
      if (error.code === 'busy') throw busy(this.#session)
      throw this.#session ? await withAdvice(error, this.#session) : error
    })
  }

  permissions(): ReturnType<Mode['of']> {
    return this.inOrder(() => this.#mode.of(this.#session))
  }

  setMode(mode: PermissionMode): Promise<void> {
    return this.inOrder(async () => {
      this.#mode.choose(mode)
      if (this.#session) await this.#mode.applyTo(this.#session)
    })
  }

  /** Forces the running turn and stores its end. The prompts that wait stay in the session, unsent. */
  close(): Promise<void> {
    return this.inOrder((runtime) => runtime.close())
  }

  #set(session: Session | undefined): void {
    this.#session = session
    this.emit('change')
  }

  /** Readies a session for this command's turn. One that runs elsewhere is refused, and its mode left alone. */
  async #prepare(session: Session): Promise<void> {
    await assertIdle(session)
    await this.#mode.applyTo(session)
  }
}
