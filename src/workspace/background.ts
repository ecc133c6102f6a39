import { CappedOutput } from '../executor/index.ts'
import { BelayError, type CommandInfo } from '../messages/index.ts'
import { hasProcessesOf, killProcessesOf } from '../process/index.ts'
import { addTo, currentScope, OWNERSHIP, type Ownership, runIn, Scope } from '../scope/index.ts'
import { newCommandId } from './commands/entry.ts'
import { SESSION_COMMANDS } from './commands/session.ts'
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

/** Ends the background commands that a run started, under any Belay process of this host. Names the survivors. */
export async function endBackgroundCommands(runId: string): Promise<string[]> {
  await Promise.all([...(runningByRun.get(runId) ?? [])].map((command) => command.kill()))
  return killProcessesOf(runId, KILL_GRACE_MS)
}

/** A command that outlives its call. It ends with its owner, or at a forced stop of a run or phase that started it. */
export class BackgroundCommand {
  readonly id: string = newCommandId()
  readonly startedAt: number = Date.now()
  readonly script: string
  readonly #scope: Scope
  readonly #started: Promise<unknown>
  readonly #gone: Promise<void>
  readonly #waiters = new Set<() => void>()
  #unread: CappedOutput | undefined
  #end: CommandEnd | undefined
  #endedAt = 0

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

  /** Those that this process has started for the current call's session, or without one for its run. */
  static held(): BackgroundCommand[] {
    return [...(commands.get(currentOwner())?.values() ?? [])]
  }

  private constructor(workspace: Workspace, command: Command, ownership: Ownership) {
    const { run, starters, owner } = ownership
    const scope = new Scope({ parent: owner, graceMs: run.graceMs })
    OWNERSHIP.set(scope, ownership)
    const session = SESSION_COMMANDS.get(owner)
    const place = session?.listing?.(workspace) ?? workspace
    const listed = session ? { ...command, background: { id: this.id, sessionId: session.sessionId } } : command
    const started = runIn(scope, () => place.startCommand(listed, (text) => this.#append(text), scope.signal))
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

  get info(): CommandInfo {
    const { id, script: command, startedAt } = this
    const info = { id, command, startedBy: 'agent', startedAt, running: !this.#end } as const
    if (!this.#end) return info
    const { interrupted, exitCode, signal } = this.#end
    return { ...info, end: { reason: interrupted ? 'stopped' : 'exited', at: this.#endedAt, exitCode, signal } }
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
    this.#endedAt = Date.now()
    await this.#scope.close()
    for (const wake of this.#waiters) wake()
  }

  #append(text: string): void {
    this.#unread ??= new CappedOutput()
    this.#unread.append(text)
    for (const wake of this.#waiters) wake()
  }
}

/** The scope that owns the background commands of the current call. */
export function currentOwner(): Scope {
  return ownershipOf(currentScope()).owner
}

function ownershipOf(scope: Scope | undefined): Ownership {
  scope?.assertOpen()
  scope?.signal.throwIfAborted()
  const ownership = OWNERSHIP.get(scope)
  if (ownership) return ownership
  throw new BelayError('no-run', 'A background command needs a run to own it. Give this tool to an Agent.')
}
