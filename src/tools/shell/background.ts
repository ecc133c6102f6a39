import { randomBytes } from 'node:crypto'
import { CappedOutput } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import type { ProcessEnd } from '../../process/index.ts'
import { currentScope, OWNERSHIP, type Ownership, runIn, Scope } from '../../scope/index.ts'
import { type BashOptions, startBash } from './bash.ts'

/** By owner, so that a session's later runs find what its earlier ones started, and nobody else does. */
const commands = new WeakMap<Scope, Map<string, BackgroundCommand>>()

/** A command that outlives its call. It ends with its owner, or at a forced stop of a run or phase that started it. */
export class BackgroundCommand {
  /** Random, so that an id in the history of a restarted host never names a new command. */
  readonly id: string = `bg-${randomBytes(4).toString('hex')}`
  readonly command: string
  readonly #scope: Scope
  readonly #started: Promise<unknown>
  readonly #gone: Promise<void>
  readonly #waiters = new Set<() => void>()
  #unread: CappedOutput | undefined
  #end: ProcessEnd | undefined

  /** Resolves once the command runs. */
  static async start(command: string, options: BashOptions, timeoutMs?: number): Promise<BackgroundCommand> {
    const call = currentScope()
    const ownership = ownershipOf(call)
    const started = new BackgroundCommand(command, options, ownership)
    started.#scope.stopAfter(timeoutMs)
    await started.#started
    // The model would never learn the id.
    if (call?.forced) await started.kill()
    call?.signal.throwIfAborted()
    const { owner } = ownership
    // A runtime lets go of a session's scope once that is empty, and the command's output may yet be read.
    if (!commands.has(owner)) owner.defer(() => commands.delete(owner))
    commands.set(owner, (commands.get(owner) ?? new Map()).set(started.id, started))
    return started
  }

  static find(id: string): BackgroundCommand {
    const known = commands.get(ownershipOf(currentScope()).owner)
    const found = known?.get(id)
    if (found) return found
    const running = [...(known?.values() ?? [])].flatMap((other) =>
      other.end ? [] : [`${other.id} (${other.command.slice(0, 80)})`],
    )
    const message = `There is no background command "${id}". Running now: ${running.join(', ') || 'none'}.`
    throw new BelayError('unknown-command', message)
  }

  private constructor(command: string, options: BashOptions, ownership: Ownership) {
    const { run, starters, owner } = ownership
    const scope = new Scope({ parent: owner, graceMs: run.graceMs })
    OWNERSHIP.set(scope, ownership)
    const started = runIn(scope, () => startBash(command, options, (text) => this.#append(text)))
    this.command = command
    this.#scope = scope
    this.#started = started
    this.#gone = this.#follow(started.then(({ ended }) => ended))
    scope.closedBy(this.#gone)

    for (const starter of starters) {
      const unsubscribe = starter.onStop(({ mode, cause }) => {
        if (mode === 'force' && starter.open) scope.stop('force', { ...cause, source: 'parent' })
      })
      starter.defer(() => {
        unsubscribe()
        return scope.forced && this.#gone
      })
    }
  }

  /** Undefined while it runs. */
  get end(): ProcessEnd | undefined {
    return this.#end
  }

  get timedOut(): boolean {
    return this.#scope.stopped?.cause.source === 'timeout'
  }

  /** The output since the last read. */
  read(): string {
    const text = this.#unread?.toString() ?? ''
    this.#unread = undefined
    return text
  }

  /** Resolves when there is output to read, the command has ended, or `scope` is stopped. */
  news(scope: Scope): Promise<void> {
    return new Promise((resolve) => {
      if (this.#unread || this.#end) return resolve()
      this.#waiters.add(resolve)
      scope.onStop(() => resolve())
      scope.defer(() => this.#waiters.delete(resolve))
    })
  }

  /** Resolves when all its processes are gone. */
  kill(): Promise<void> {
    this.#scope.stop('force', { source: 'user' })
    return this.#gone
  }

  async #follow(ended: Promise<ProcessEnd>): Promise<void> {
    // A failure to start is thrown by start().
    this.#end = await ended.catch(
      (): ProcessEnd => ({ exitCode: null, signal: null, interrupted: true, leftovers: [], survivors: [] }),
    )
    await this.#scope.close()
    for (const wake of this.#waiters) wake()
  }

  #append(text: string): void {
    this.#unread ??= new CappedOutput()
    this.#unread.append(text)
    for (const wake of this.#waiters) wake()
  }
}

function ownershipOf(scope: Scope | undefined): Ownership {
  scope?.assertOpen()
  scope?.signal.throwIfAborted()
  const ownership = OWNERSHIP.get(scope)
  if (ownership) return ownership
  throw new BelayError('no-run', 'A background command needs a run to own it. Give this tool to an Agent.')
}
