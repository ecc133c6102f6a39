import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { CommandEnding, CommandInfo } from '../../messages/index.ts'
import { isRunning, type ProcessIdentity, thisProcess } from '../../process/index.ts'
import { isMissing, namesIn } from './output.ts'

/** A holder whose process cannot be seen, as in another container, counts as dead after this long without a sign. */
const SILENT_MS = 15_000
const ID = /^bg-[0-9a-f]{8}$/

type Stored = Omit<CommandInfo, 'running'> & { holder: ProcessIdentity }

/** Random, so that after Belay restarts, an id in the history never names a new command. */
export function newCommandId(): string {
  return `bg-${randomBytes(4).toString('hex')}`
}

/**
 * One command's folder, which all processes share. It holds `command.json`, the output, and `stop` once someone has
 * asked for that. The files are small and local, so they are read and written synchronously, which keeps the order.
 */
export class Entry {
  readonly id: string
  readonly folder: string
  readonly #file: string

  /** Gives nothing for an id of another form, which could lead out of the session's folder. */
  static at(sessionFolder: string, id: string): Entry | undefined {
    return typeof id === 'string' && ID.test(id) ? new Entry(sessionFolder, id) : undefined
  }

  /** The oldest first. */
  static allIn(sessionFolder: string): { entry: Entry; info: CommandInfo }[] {
    const found = namesIn(sessionFolder).flatMap((id) => {
      const entry = Entry.at(sessionFolder, id)
      const info = entry?.info()
      return entry && info ? [{ entry, info }] : []
    })
    return found.sort((a, b) => a.info.startedAt - b.info.startedAt)
  }

  private constructor(sessionFolder: string, id: string) {
    this.id = id
    this.folder = join(sessionFolder, id)
    this.#file = join(this.folder, 'command.json')
  }

  /** Makes this process the holder. */
  create({ command, startedBy }: Pick<CommandInfo, 'command' | 'startedBy'>): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 })
    this.#write({ id: this.id, command, startedBy, startedAt: Date.now(), holder: thisProcess() })
  }

  info(): CommandInfo | undefined {
    const stored = this.#read()
    if (!stored) return undefined
    const seenAt = Math.round(statSync(this.#file, { throwIfNoEntry: false })?.mtimeMs ?? 0)
    const { holder, ...info } = stored
    if (info.end) return { ...info, running: false }
    const isInSight = holder.host === thisProcess().host
    const isAlive = isInSight ? isRunning(holder.pid, holder.startedAt) : Date.now() - seenAt < SILENT_MS
    if (isAlive) return { ...info, running: true }
    // The holder may have stored the end just before it exited.
    const end = this.#read()?.end ?? { reason: 'lost', at: seenAt, exitCode: null, signal: null }
    return { ...info, running: false, end }
  }

  get isAskedToStop(): boolean {
    return existsSync(join(this.folder, 'stop'))
  }

  askToStop(): void {
    writeFileSync(join(this.folder, 'stop'), '')
  }

  /** Shows that the holder is alive. */
  touch(): void {
    utimesSync(this.#file, new Date(), new Date())
  }

  end(end: Omit<CommandEnding, 'at'>): void {
    const stored = this.#read()
    if (stored) this.#write({ ...stored, end: { ...end, at: Date.now() } })
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 2 })
  }

  #read(): Stored | undefined {
    try {
      return JSON.parse(readFileSync(this.#file, 'utf8'))
    } catch (error) {
      // A power cut can leave the file empty, and has ended the command too.
      if (isMissing(error) || error instanceof SyntaxError) return undefined
      throw error
    }
  }

  #write(stored: Stored): void {
    const draft = `${this.#file}.${process.pid}`
    writeFileSync(draft, JSON.stringify(stored), { mode: 0o600 })
    renameSync(draft, this.#file)
  }
}
