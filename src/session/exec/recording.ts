// The ways to find what a program changes.
import { basename } from 'node:path'
import type { CallChanges } from '../../messages/index.ts'
import { BelayError } from '../../messages/index.ts'
import type { ForegroundOptions, ForegroundProcess } from '../../process/index.ts'
import { isPrivileged, isSetIdHere, spawnInForeground, spawnLogged, usesDaemon } from '../../process/index.ts'
import type { ProgramCursor, ProgramRecord } from '../../record/index.ts'
import type { UndoOperations } from '../../snapshot/index.ts'
import type { Recording } from '../../undo/index.ts'

export interface RecorderOptions {
  command: string
  args: readonly string[]
  /** The command line, as it is shown. */
  title: string
  cwd: string
  /** As in `ProgramRecord`. */
  leaveOut: string[]
  recording: Recording
  /** Gets what the person should know before the program starts. */
  notify(message: string): void
}

/** What the `belay exec` process holds while its program runs. */
export interface Recorder {
  cursor: ProgramCursor
  spawn(command: string, args: readonly string[], options: ForegroundOptions): Promise<ForegroundProcess>
  close(): Promise<void>
}

export interface Reading {
  /** Oldest first. */
  patches: CallChanges[]
  next: ProgramCursor
  /** As in `LogReading`. */
  unfinished?: string[]
}

/** With these words, Codex opens no chat, and so does not hand its work to its shared server. */
const CODEX_WITHOUT_SERVER = ['--no-daemon', 'exec', 'e', 'review', 'apply', 'sandbox']

export async function openRecorder(operations: UndoOperations, options: RecorderOptions): Promise<Recorder> {
  const { recording, notify, title } = options
  if (recording === 'compare') return beginComparing(operations, title)
  const daemon = daemonOf(options)
  const opened = daemon && recording === 'auto' ? daemon : await beginLogging(operations, options)
  if (typeof opened !== 'string') {
    if (daemon) notify(`The write log may miss changes, as ${daemon}.`)
    return opened
  }
  const missing = `The write log cannot be used, as ${opened}.`
  if (recording === 'log') throw new BelayError('write-log-unavailable', `${missing} Pass --recording compare.`)
  notify(`${missing} Trees are compared instead, so your own edits meanwhile count as the program's.`)
  return beginComparing(operations, title)
}

/** Why the program's work may be done by a process that is not its descendant, if that is known. */
function daemonOf({ command, args }: RecorderOptions): string | undefined {
  if (basename(command) === 'codex' && !args.some((word) => CODEX_WITHOUT_SERVER.includes(word)))
    return 'Codex works through a shared server unless it is given --no-daemon'
  return usesDaemon([command]) ? `${basename(command)} has a daemon do its work` : undefined
}

/** Gives the reason if there can be no log. */
async function beginLogging(operations: UndoOperations, options: RecorderOptions): Promise<Recorder | string> {
  const { command, cwd, leaveOut } = options
  const opened = await operations.openLog({ terminal: true, leaveOut: leaveOut.filter((path) => !path.endsWith('*')) })
  if ('unavailable' in opened) return opened.unavailable
  const { position, blocksPrivileges } = opened
  const close = (): Promise<void> => operations.closeLog(position)
  if (!blocksPrivileges || !isPrivileged([command], (program) => isSetIdHere(program, cwd)))
    return { cursor: { position }, spawn: (...args) => spawnLogged(position.id, ...args), close }
  await close()
  return `${basename(command)} needs privileges that it would not get`
}

async function beginComparing(operations: UndoOperations, text: string): Promise<Recorder> {
  // Other sessions say what they change only while some call is open, and a baseline's call ends with its process.
  const listening = await operations.beginCall({ paths: [], text: '' })
  return {
    cursor: { baseline: await operations.beginCall({ text }) },
    spawn: spawnInForeground,
    close: () => operations.dropCalls([listening]),
  }
}

/** What has changed since the program's cursor. With `isLast`, nothing will be read after it. */
export async function readChanges(
  operations: UndoOperations,
  { cursor, label: text }: ProgramRecord,
  isLast: boolean,
): Promise<Reading> {
  if ('position' in cursor) {
    const { patches, next, unfinished } = await operations.readLog(cursor.position, text)
    return { patches, next: { position: next }, unfinished }
  }
  if (isLast) return { patches: [await operations.endCalls([cursor.baseline], text)], next: cursor }
  // The program goes on writing, so this patch must end exactly where the next begins.
  const baseline = await operations.beginCall({ text })
  return { patches: [await operations.endCalls([cursor.baseline], text, baseline)], next: { baseline } }
}

export function hasNews({ changes, outside = [], git = [], uncovered, removedWorktree }: CallChanges): boolean {
  return changes.length + outside.length + git.length + uncovered.length > 0 || removedWorktree !== undefined
}
