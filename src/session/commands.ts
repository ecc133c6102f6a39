// The background commands of a session. Their state is where the files are, so none of this needs the lease.

import type { Agent } from '../agent/index.ts'
import type { CommandInfo, CommandOutputOptions, SessionInfo } from '../messages/index.ts'
import { BelayError, droppedLine, MAX_COMMAND_LENGTH } from '../messages/index.ts'
import { sessionNotFound } from '../record/index.ts'
import { GAVE_UP, pause, Scope, untilStopped } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { type AppCommand, type CommandOperations, SESSION_COMMANDS } from '../workspace/commands/index.ts'
import type { Services } from './services.ts'

/** How long one operation waits for news. A reader that has left costs no more than this. */
const WAIT_MS = 1_000
/** In a cluster the wait is spent on this side, since a waiting job would hold one of a worker's slots. */
const POOL_PAUSE_MS = 500

export interface StartCommandOptions {
  /** Added to the `env` of the agent's shell tool. `undefined` removes a variable. */
  env?: Record<string, string | undefined> | undefined
  /** With `false`, it runs outside the sandbox of the agent's shell tool. An agent without that tool needs this. */
  sandbox?: false | undefined
}

export class Commands {
  readonly #services: Services
  readonly #sessionId: string

  constructor(services: Services, sessionId: string) {
    this.#services = services
    this.#sessionId = sessionId
  }

  async list(): Promise<CommandInfo[]> {
    const info = await this.#info()
    return info.worktree ? (await this.#operations(info).listCommands()).commands : []
  }

  async start(script: string, options: StartCommandOptions = {}): Promise<CommandInfo> {
    const request = requestOf(script, options)
    const { agentFor, store, pool } = this.#services
    const info = await this.#info()
    const operations = this.#operations(info)
    // An API node has no agent. The worker that gets the request completes it, even if this node has a link of its own.
    const started = await (pool
      ? pool.startCommand(info, request)
      : operations.startCommand(likeShellOf(await agentFor?.(info), request)))
    if (await store.get(info.id)) return started
    // The session was deleted meanwhile, and nobody could end the command any more.
    await operations.dropCommands()
    throw sessionNotFound(info.id)
  }

  async stop(id: string): Promise<CommandInfo> {
    return this.#operations(await this.#info()).stopCommand(id)
  }

  output(id: string, options: CommandOutputOptions = {}): AsyncIterableIterator<string> {
    const { from = 0, follow = true, signal, onDropped } = options
    if (!Number.isSafeInteger(from))
      throw new BelayError('invalid-input', `from must be a whole number, not ${String(from)}.`)
    return this.#reading(signal, async function* (operations, ask) {
      let [position, until, isCaughtUp] = [from, Number.POSITIVE_INFINITY, false]
      for (;;) {
        const page = await ask(isCaughtUp, (waitMs) => operations.readCommand(id, position, waitMs))
        if (page === GAVE_UP) return
        const { text, start, length, command } = page
        const dropped = position < 0 ? start - Math.max(length + position, 0) : start - position
        if (dropped > 0 && onDropped) onDropped(dropped)
        else if (dropped > 0) yield droppedLine(dropped)
        if (text) yield text
        position = start + text.length
        isCaughtUp = !text || position >= length
        if (!follow) until = Math.min(until, length)
        if (position >= until || (isCaughtUp && !(follow && command.running))) return
      }
    })
  }

  watch(signal: AbortSignal | undefined): AsyncIterableIterator<CommandInfo[]> {
    const assertExists = (): Promise<unknown> => this.#info()
    return this.#reading(signal, async function* (operations, ask) {
      for (let version: string | undefined; ; await assertExists()) {
        const list = await ask(version !== undefined, (waitMs) => operations.listCommands(version, waitMs))
        if (list === GAVE_UP) return
        if (list.version !== version) yield list.commands
        version = list.version
      }
    })
  }

  /** Ends when `signal` fires, the runtime closes or the reader leaves, even in the middle of a wait. */
  #reading<T>(
    signal: AbortSignal | undefined,
    read: (operations: CommandOperations, ask: Ask) => AsyncGenerator<T, void>,
  ): AsyncIterableIterator<T> {
    const { lifetime, pool } = this.#services
    const reach = async (): Promise<CommandOperations> => this.#operations(await this.#info())
    let scope: Scope | undefined
    async function* all(): AsyncGenerator<T, void> {
      const own = new Scope({ parent: lifetime, signal })
      scope = own
      const ask: Ask = async (waits, operation) => {
        if (waits && pool) await pause(own, POOL_PAUSE_MS)
        return own.stopped ? GAVE_UP : untilStopped(own, operation(waits && !pool ? WAIT_MS : 0))
      }
      try {
        yield* read(await reach(), ask)
      } catch (error) {
        if (!own.stopped) throw error
      } finally {
        await own.close()
      }
    }
    const items = all()
    const iterator: AsyncIterableIterator<T> = {
      [Symbol.asyncIterator]: () => iterator,
      next: () => items.next(),
      return() {
        scope?.stop('force', { source: 'user' })
        return items.return()
      },
    }
    return iterator
  }

  async #info(): Promise<SessionInfo> {
    if (this.#services.lifetime.stopped)
      throw new BelayError('runtime-closed', 'The runtime is closed. Create another.')
    return (await this.#services.records.readWithoutFlush(this.#sessionId)).info
  }

  #operations(info: SessionInfo): CommandOperations {
    if (info.worktree) return this.#services.undoFor(info).operations()
    throw new BelayError('not-bound', `The session ${info.id} has no worktree, so it has no background commands.`)
  }
}

/** Does one operation of a reader. With `waits`, that takes a while unless there is news. */
type Ask = <T>(waits: boolean, operation: (waitMs: number) => Promise<T>) => Promise<T | typeof GAVE_UP>

function requestOf(script: string, { env = {}, sandbox }: StartCommandOptions): AppCommand {
  const refuse = (message: string): BelayError => new BelayError('invalid-input', message)
  if (typeof script !== 'string' || !script.trim()) throw refuse('The command is empty. Give a bash command.')
  if (script.includes('\0')) throw refuse('A command cannot hold a NUL character.')
  if (Buffer.byteLength(script) > MAX_COMMAND_LENGTH)
    throw refuse(`The command is longer than ${MAX_COMMAND_LENGTH} bytes. Put it in a file, and run that.`)
  if (sandbox !== undefined && sandbox !== false)
    throw refuse("sandbox can only be false. Leave it out to get that of the agent's shell tool.")
  const changes = Object.entries(env).map(([name, value]) => [name, value ?? null] as const)
  return { script, env: Object.fromEntries(changes), sandbox }
}

/** The app's command runs code that the agent wrote, so it gets the environment and the sandbox of the agent's own. */
export function likeShellOf(agent: Agent | undefined, { script, env, sandbox }: AppCommand): AppCommand {
  const shells = (agent?.options.tools ?? []).flatMap(({ commandOptions }) => commandOptions ?? [])
  const shell = shells.find((options) => options.sandbox) ?? shells[0]
  if (!shell && sandbox !== false) {
    const advice = 'To run it without one, pass { sandbox: false }.'
    throw new BelayError('no-shell', `The agent has no shell tool whose sandbox the command could get. ${advice}`)
  }
  const policy = shell?.sandbox as AppCommand['sandbox']
  return { script, env: { ...shell?.env, ...env }, sandbox: sandbox ?? policy ?? false }
}

/** Lets the tools of the runs under `owner` reach the session's list. */
export function shareCommands(owner: Scope, sessionId: string, tracker: SnapshotTracker | undefined): void {
  if (tracker?.undo) SESSION_COMMANDS.set(owner, { sessionId, operations: tracker.undo, listing: tracker.listing })
}
