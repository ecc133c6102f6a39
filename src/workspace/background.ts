import { randomBytes } from 'node:crypto'
import { CappedOutput } from '../executor/index.ts'
import { BelayError } from '../messages/index.ts'
import { hasProcessesOf, killProcessesOf } from '../process/index.ts'
import { addTo, currentScope, OWNERSHIP, type Ownership, runIn, Scope } from '../scope/index.ts'
import type { Command, CommandEnd, Workspace } from './workspace.ts'

/** The commands of each owner. A session's later runs find what its earlier runs started, and other sessions do not. */
const commands = new WeakMap<Scope, Map<string, BackgroundCommand>>()

/** The commands of this process that are still running, by the id of the run that started them. */
const runningByRun = new Map<string, Set<BackgroundCommand>>()

const KILL_GRACE_MS = 1_000

/** Whether a background command that a run started is still running, under any Belay process of this host. */
export async function hasBackgroundCommands(runId: string): Promise<boolean> {
  return runningByRun.has(runId) || hasProcessesOf(runId)
}

/** Ends the background commands that a run started, under any Belay process of this host. */
export async function endBackgroundCommands(runId: string): Promise<void> {
  await Promise.all([...(runningByRun.get(runId) ?? [])].map((command) => command.kill()))
  await killProcessesOf(runId, KILL_GRACE_MS)
}

/** A command that outlives its call. It ends with its owner, or at a forced stop of a run or phase that started it. */
export class BackgroundCommand {
  /** Random, so that after Belay restarts, an id in the history never names a new command. */
  readonly id: string = `bg-${randomBytes(4).toString('hex')}`
  readonly script: string
  readonly #scope: Scope
  readonly #started: Promise<unknown>
  readonly #gone: Promise<void>
  readonly #waiters = new Set<() => void>()
  #unread: CappedOutput | undefined
  #end: CommandEnd | undefined

  /** Resolves once the command runs. */
  static async start(workspace: Workspace, command: Command, timeoutMs?: number): Promise<BackgroundCommand> {
    const call = currentScope()
    const ownership = ownershipOf(call)
    const started = new BackgroundCommand(workspace, command, ownership)
    started.#scope.stopAfter(timeoutMs)
    await started.#started
    // If the call was forced to stop, the model never learns the id and could not end the command.
    if (call?.forced) await started.kill()
    call?.signal.throwIfAborted()
    const { owner } = ownership
    // A runtime drops a session's scope once it is empty. This cleanup keeps it, so that the output can still be read.
    if (!commands.has(owner)) owner.defer(() => commands.delete(owner))
    commands.set(owner, (commands.get(owner) ?? new Map()).set(started.id, started))
    return started
  }

  static find(id: string): BackgroundCommand {
    const known = commands.get(ownershipOf(currentScope()).owner)
    const found = known?.get(id)
    if (found) return found
    const running = [...(known?.values() ?? [])].flatMap((other) =>
      other.end ? [] : [`${other.id} (${other.script.slice(0, 80)})`],
    )
    const message = `There is no background command "${id}". Running now: ${running.join(', ') || 'none'}.`
    throw new BelayError('unknown-command', message)
  }

  private constructor(workspace: Workspace, command: Command, ownership: Ownership) {
    const { run, starters, owner } = ownership
    const scope = new Scope({ parent: owner, graceMs: run.graceMs })
    OWNERSHIP.set(scope, ownership)
    const started = runIn(scope, () => workspace.startCommand(command, (text) => this.#append(text), scope.signal))
    this.script = command.script
    this.#scope = scope
    this.#started = started
    this.#gone = this.#follow(started.then(({ ended }) => ended))
    scope.closedBy(this.#gone)
    scope.defer(addTo(runningByRun, ownership.runId, this))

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
  get end(): CommandEnd | undefined {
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
  waitForOutput(scope: Scope): Promise<void> {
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

  async #follow(ended: Promise<CommandEnd>): Promise<void> {
    // A failure to start is thrown by start().
    this.#end = await ended.catch(
      (): CommandEnd => ({ exitCode: null, signal: null, interrupted: true, leftovers: [], survivors: [] }),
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
