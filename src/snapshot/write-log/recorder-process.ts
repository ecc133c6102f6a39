import { type ChildProcess, spawn } from 'node:child_process'
import { constants, openSync, readFileSync } from 'node:fs'
import type { Readable } from 'node:stream'
import { BelayError, messageOf } from '../../messages/index.ts'
import {
  type Exit,
  type LaunchedProcess,
  type LaunchOptions,
  packageFile,
  pipeReader,
  RUN_FILE_ENV,
} from '../../process/index.ts'
import { detached } from '../../scope/index.ts'
import {
  type Cut,
  type Launched,
  type LogSettings,
  type Notice,
  type Order,
  TRIAL_TAG,
  WITH_TERMINAL,
} from './protocol.ts'

/** A recorder that takes this long to start or to answer is taken for stuck, and killed. It may be copying a large file. */
const PATIENCE_MS = 120_000
const KILLED: Exit = { exitCode: null, signal: 'SIGKILL' }

interface Request {
  resolve(value: Cut | Launched): void
  reject(error: Error): void
}

interface Command {
  tag: number
  unprivileged: Set<string>
  end(exit: Exit): void
}

/** Belay's end of the recorder's process. It keeps Belay alive only while something waits for the recorder. */
export class RecorderProcess {
  /** Rejects with the reason if there can be no write log here. */
  readonly ready: Promise<{ blocksPrivileges: boolean }>
  readonly #child: ChildProcess
  readonly #requests = new Map<number, Request>()
  readonly #commands = new Map<number, Command>()
  #lastNumber = TRIAL_TAG
  #failure: string | undefined
  #isStarting = true

  constructor(withTerminal: boolean) {
    const entry = packageFile('#write-log-recorder')
    const streams = withTerminal ? 'inherit' : 'ignore'
    // It carries none of Belay's markers, so it outlasts a crash of Belay and finishes the log.
    this.#child = detached(() =>
      spawn(process.execPath, [entry, ...(withTerminal ? [WITH_TERMINAL] : [])], {
        cwd: '/',
        env: { PATH: process.env.PATH, ...RUN_FILE_ENV },
        stdio: [streams, streams, streams, 'ipc'],
        detached: !withTerminal,
      }),
    )
    this.ready = this.#patiently(
      new Promise((resolve, reject) => {
        const die = (reason: string): void => reject(this.#die(reason))
        this.#child.on('error', (error) => die(messageOf(error))).on('disconnect', () => die('its recorder has ended'))
        this.#child.on('message', (notice: Notice) => {
          if (notice.type === 'failed') die(notice.reason)
          else if (notice.type === 'ready') {
            this.#isStarting = false
            resolve(notice)
          } else this.#hear(notice)
          this.#updateRef()
        })
      }),
    )
  }

  get isAlive(): boolean {
    return this.#failure === undefined
  }

  /** Returns the log's tag. */
  open(settings: LogSettings): number {
    const tag = ++this.#lastNumber
    this.#send({ type: 'open', tag, settings })
    return tag
  }

  cut(tag: number): Promise<Cut> {
    return this.#ask({ type: 'cut', ticket: ++this.#lastNumber, tag })
  }

  close(tag: number): void {
    this.#send({ type: 'close', tag })
  }

  /** Lets the recorder end, once its last process has. */
  release(): void {
    if (this.#child.connected) this.#child.disconnect()
  }

  async launch(
    tag: number,
    command: string,
    args: readonly string[],
    options: LaunchOptions,
  ): Promise<LaunchedProcess> {
    const ticket = ++this.#lastNumber
    const unprivileged = new Set<string>()
    let [hasExited, recorderDied] = [false, false]
    const exited = new Promise<Exit>((resolve) => {
      const end = (exit: Exit): void => {
        hasExited = true
        recorderDied = exit === KILLED
        resolve(exit)
      }
      this.#commands.set(ticket, { tag, unprivileged, end })
    })
    const launch = { command, args, cwd: options.cwd, env: options.env ?? {}, umask: ownUmask() }
    const { pid, startedAt, output } = await this.#ask<Launched>({ type: 'launch', ticket, tag, launch })
    return {
      pid,
      startedAt,
      exited,
      hasExited: () => hasExited,
      output: output === undefined ? undefined : this.#takeOutput(output),
      hindrances: () => ({
        ...(unprivileged.size > 0 && { unprivileged: [...unprivileged] }),
        ...(recorderDied && { recorderDied }),
      }),
    }
  }

  #takeOutput(fd: number): Readable | undefined {
    try {
      const own = openSync(`/proc/${this.#child.pid}/fd/${fd}`, constants.O_RDONLY | constants.O_NONBLOCK)
      this.#send({ type: 'took-output', fd })
      return pipeReader(own)
    } catch (error) {
      // The command would block once its pipe was full. This ends it, and says so.
      this.#die(messageOf(error))
      return undefined
    }
  }

  #hear(notice: Exclude<Notice, { type: 'ready' | 'failed' }>): void {
    if (notice.type === 'unprivileged') {
      for (const { tag, unprivileged } of this.#commands.values())
        if (tag === notice.tag) unprivileged.add(notice.program)
      return
    }
    const { ticket } = notice
    if (notice.type === 'answer') this.#requests.get(ticket)?.resolve(notice.value)
    else if (notice.type === 'exit')
      this.#commands.get(ticket)?.end({ exitCode: notice.exitCode, signal: notice.signal })
    else this.#requests.get(ticket)?.reject(Object.assign(new Error(notice.message), { code: notice.code }))
    this.#requests.delete(ticket)
    if (notice.type !== 'answer') this.#commands.delete(ticket)
  }

  #ask<T extends Cut | Launched>(order: Order & { ticket: number }): Promise<T> {
    const answer = new Promise<Cut | Launched>((resolve, reject) =>
      this.#requests.set(order.ticket, { resolve, reject }),
    )
    if (this.#failure) this.#die(this.#failure)
    else this.#send(order)
    // A recorder that someone has stopped would hold up every later command.
    this.#child.kill('SIGCONT')
    this.#updateRef()
    return this.#patiently(answer) as Promise<T>
  }

  #patiently<T>(answer: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), PATIENCE_MS).unref()
    return answer.finally(() => clearTimeout(timer))
  }

  #send(order: Order): void {
    // The callback takes the error if the recorder has gone, which `disconnect` reports.
    this.#child.send(order, () => {})
  }

  /** Ends all that waits for the recorder. Its commands can change no file any more, so their owners kill them. */
  #die(reason: string): BelayError {
    this.#failure ??= reason
    const error = new BelayError('write-log-failed', this.#failure)
    if (this.#child.connected) this.#child.kill('SIGKILL')
    for (const { reject } of this.#requests.values()) reject(error)
    for (const { end } of this.#commands.values()) end(KILLED)
    this.#requests.clear()
    this.#commands.clear()
    this.#isStarting = false
    this.#updateRef()
    return error
  }

  #updateRef(): void {
    const method = this.#isStarting || this.#requests.size + this.#commands.size > 0 ? 'ref' : 'unref'
    this.#child[method]()
    // In Bun, the channel has neither method, and follows its process.
    this.#child.channel?.[method]?.()
  }
}

/** `process.umask()` would change the mask for a moment, under other threads that are creating files. */
function ownUmask(): number {
  return Number.parseInt(/^Umask:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '22', 8)
}
