import { createHash } from 'node:crypto'
import { rmdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { BelayError, type CommandInfo, messageOf } from '../../messages/index.ts'
import { hasProcessesOf, killProcessesOf } from '../../process/index.ts'
import { detached } from '../../scope/index.ts'
import type { Workspace } from '../workspace.ts'
import { Entry, newCommandId } from './entry.ts'
import { hold } from './hold.ts'
import { namesIn, readOutput } from './output.ts'
import type { AppCommand, CommandList, CommandOperations, OutputPage } from './port.ts'

/** For the agent and for the app each, so that neither can use up the other's share. */
const MAX_RUNNING = 32
const MAX_ENDED = 32
const KEEP_ENDED_MS = 30 * 24 * 3_600_000
const MAX_WAIT_MS = 30_000
const OUTPUT_POLL_MS = 40
const LIST_POLL_MS = 200
/** How long the holder gets to end a command. One that takes longer is taken to be suspended. */
const HOLDER_PATIENCE_MS = 2_000
const KILL_GRACE_MS = 1_000

/** The background commands of all sessions that use one data folder. It holds the app's commands that it starts. */
export class CommandHost {
  readonly #folder: string
  readonly #held = new Map<AbortController, Promise<unknown>>()
  #closed = false

  constructor(dataFolder: string) {
    this.#folder = join(dataFolder, 'background-commands')
  }

  operationsOn(sessionId: string, worktree: string): CommandOperations {
    const folder = this.#folderOf(sessionId)
    return {
      listCommands: (version, waitMs = 0) =>
        this.#poll(
          () => listOf(folder),
          (list) => list.version !== version,
          waitMs,
          LIST_POLL_MS,
        ),
      startCommand: (command) => this.#start(folder, worktree, command),
      readCommand: (id, from, waitMs = 0) =>
        this.#poll(
          () => pageOf(folder, id, from),
          ({ text, command }) => text !== '' || !command.running,
          waitMs,
          OUTPUT_POLL_MS,
        ),
      stopCommand: (id) => stop(folder, id),
      async dropCommands() {
        const running = Entry.allIn(folder).filter(({ info }) => info.running)
        await Promise.all(running.map(({ info }) => stop(folder, info.id)))
        rmSync(folder, { recursive: true, force: true, maxRetries: 2 })
      },
    }
  }

  listOf(sessionId: string): CommandInfo[] {
    return listOf(this.#folderOf(sessionId)).commands
  }

  /** Wraps a workspace of this machine, so that a command with `background` is listed, and any process can reach it. */
  listing(workspace: Workspace): Workspace {
    const startCommand: Workspace['startCommand'] = async (command, onOutput, signal) => {
      if (!command.background) return workspace.startCommand(command, onOutput, signal)
      const { id, sessionId } = command.background
      const entry = enter(this.#folderOf(sessionId), id, { command: command.script, startedBy: 'agent' })
      return hold(entry, workspace, command, onOutput, signal)
    }
    return { ...workspace, startCommand }
  }

  /** Deletes the commands that ended long ago, and with them those of sessions that a restore has taken away. */
  gc(): void {
    for (const name of namesIn(this.#folder)) {
      const folder = join(this.#folder, name)
      const old = Entry.allIn(folder).filter(({ info }) => info.end && info.end.at < Date.now() - KEEP_ENDED_MS)
      for (const { entry } of old) entry.remove()
      if (old.length > 0 && namesIn(folder).length === 0) rmdirSync(folder)
    }
  }

  /** Ends the app's commands that this host has started. */
  async close(): Promise<void> {
    this.#closed = true
    for (const stopping of this.#held.keys()) stopping.abort()
    await Promise.all(this.#held.values())
  }

  async #start(folder: string, worktree: string, { script, env, sandbox }: AppCommand): Promise<CommandInfo> {
    if (sandbox === undefined)
      throw new BelayError('no-shell', 'The command was not started, since nothing says whether it needs a sandbox.')
    // Only this part of the local workspace is loaded, since the rest needs packages that a runtime does not.
    const { startCommand } = await import('../local/bash.ts')
    if (this.#closed) throw new BelayError('runtime-closed', 'The runtime is closed. Create another.')
    const entry = enter(folder, newCommandId(), { command: script, startedBy: 'app' })
    const stopping = new AbortController()
    const command = { script, worktree, env, ...(sandbox && { sandbox }) }
    // Outside any scope it gets no run's marker, even if a tool asked for it. So no stop or undo of a turn finds it.
    const started = detached(() => hold(entry, { startCommand }, command, () => {}, stopping.signal))
    const forget = (): unknown => this.#held.delete(stopping)
    this.#held.set(stopping, started.then(({ ended }) => ended).then(forget, forget))
    await started
    return find(folder, entry.id).info
  }

  async #poll<T>(read: () => T, isNews: (value: T) => boolean, waitMs: number, everyMs: number): Promise<T> {
    const deadline = performance.now() + Math.min(waitMs, MAX_WAIT_MS)
    for (; ; await sleep(everyMs)) {
      const value = read()
      if (isNews(value) || this.#closed || performance.now() >= deadline) return value
    }
  }

  #folderOf(sessionId: string): string {
    return join(this.#folder, createHash('sha256').update(sessionId).digest('hex').slice(0, 24))
  }
}

function listOf(folder: string): CommandList {
  const commands = Entry.allIn(folder).map(({ info }) => info)
  return { commands, version: commands.map(({ id, running }) => `${id}${running ? '+' : '.'}`).join('') }
}

function pageOf(folder: string, id: string, from: number): OutputPage {
  const { entry, info } = find(folder, id)
  return { ...readOutput(entry.folder, from), command: info }
}

function find(folder: string, id: string): { entry: Entry; info: CommandInfo } {
  const entry = Entry.at(folder, id)
  const info = entry?.info()
  if (entry && info) return { entry, info }
  throw unknownCommand(id, listOf(folder).commands)
}

export function unknownCommand(
  id: string,
  known: readonly Pick<CommandInfo, 'id' | 'command' | 'running'>[],
): BelayError {
  const running = known.flatMap((other) => (other.running ? `${other.id} (${other.command.slice(0, 80)})` : []))
  const message = `There is no background command "${String(id).slice(0, 80)}". Running now: ${running.join(', ') || 'none'}.`
  return new BelayError('unknown-command', message)
}

/** The entry is made before the others are counted, so that two processes cannot both take the last place. */
function enter(folder: string, id: string, what: Pick<CommandInfo, 'command' | 'startedBy'>): Entry {
  const entry = Entry.at(folder, id)
  if (!entry) throw new BelayError('invalid-input', 'That is not the id of a background command.')
  try {
    entry.create(what)
  } catch (cause) {
    const message = `The command was not started, as the data folder cannot be written (${messageOf(cause)}).`
    throw new BelayError('spawn-failed', message, { cause })
  }
  const all = Entry.allIn(folder)
  if (all.filter(({ info }) => info.running && info.startedBy === what.startedBy).length > MAX_RUNNING) {
    entry.remove()
    const message = `The ${what.startedBy} already has ${MAX_RUNNING} background commands running. End one first.`
    throw new BelayError('too-many-commands', message)
  }
  const ended = all.filter(({ info }) => info.end).sort((a, b) => (a.info.end?.at ?? 0) - (b.info.end?.at ?? 0))
  for (const old of ended.slice(0, -MAX_ENDED)) old.entry.remove()
  return entry
}

/** The holder is asked first, since it also knows the processes that have cleared their environment of the marker. */
async function stop(folder: string, id: string): Promise<CommandInfo> {
  const { entry, info } = find(folder, id)
  const notStopped = (why: string): BelayError => new BelayError('command-not-stopped', `${id} has not ended: ${why}`)
  if (info.running && ask(entry)) await waitForHolder(entry)
  // The holder is suspended, or it is dead and its watchdog has not finished.
  const now = entry.info()
  if ((now?.running || now?.end?.reason === 'lost') && (await hasProcessesOf(id))) {
    const survivors = await killProcessesOf(id, KILL_GRACE_MS)
    if (survivors.length > 0) throw notStopped(`${survivors.join(', ')} outlasted SIGKILL.`)
    if (entry.info()?.running) entry.end({ reason: 'stopped', exitCode: null, signal: null })
  }
  if (!(await waitForHolder(entry)))
    throw notStopped('the Belay process that holds it has not answered. If that is suspended, resume it.')
  const ended = find(folder, id).info
  if (info.running && ended.end?.survivors) throw notStopped(`${ended.end.survivors.join(', ')} outlasted SIGKILL.`)
  return ended
}

/** A full disk must not keep a command from being ended. */
function ask(entry: Entry): boolean {
  try {
    entry.askToStop()
    return true
  } catch {
    return false
  }
}

/** Whether the command has ended in time. */
async function waitForHolder(entry: Entry): Promise<boolean> {
  const deadline = performance.now() + HOLDER_PATIENCE_MS
  while (entry.info()?.running && performance.now() < deadline) await sleep(10)
  return !entry.info()?.running
}
