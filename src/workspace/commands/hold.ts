import { markerOf } from '../../process/index.ts'
import type { Command, CommandEnd, RunningCommand, Workspace } from '../workspace.ts'
import type { Entry } from './entry.ts'
import { OutputWriter } from './output.ts'

const CHECK_MS = 100
const CHECKS_PER_TOUCH = 20
const RETRY_MS = 1_000

/**
 * Runs a command whose entry has just been created. It stores the output and the end, and ends the command when any
 * process asks for that. If the command cannot start, the entry is removed.
 */
export async function hold(
  entry: Entry,
  workspace: Pick<Workspace, 'startCommand'>,
  command: Command,
  onOutput: (text: string) => void,
  signal: AbortSignal,
): Promise<RunningCommand> {
  const output = new OutputWriter(entry.folder)
  const stopping = new AbortController()
  const stop = (): void => stopping.abort(signal.reason)
  signal.addEventListener('abort', stop)
  if (signal.aborted) stop()
  let checks = 0
  const timer = setInterval(() => {
    if (entry.isAskedToStop) stop()
    if (++checks % CHECKS_PER_TOUCH === 0) attempt(() => entry.touch())
  }, CHECK_MS).unref()

  function release(): void {
    clearInterval(timer)
    signal.removeEventListener('abort', stop)
    output.flush()
  }

  function store(end: CommandEnd | undefined): void {
    release()
    const { exitCode = null, signal = null, interrupted = true, survivors = [] } = end ?? {}
    const reason = interrupted || stopping.signal.aborted || entry.isAskedToStop ? 'stopped' : 'exited'
    storeEnd(entry, { reason, exitCode, signal, ...(survivors.length > 0 && { survivors }) })
  }

  function append(text: string): void {
    output.append(text)
    onOutput(text)
  }

  try {
    const marked = { ...command, env: { ...command.env, [markerOf(entry.id)]: '1' } }
    const running = await workspace.startCommand(marked, append, stopping.signal)
    // This is the first reaction to the end, so it is stored before the caller learns of it.
    running.ended.then(store, () => store(undefined))
    return running
  } catch (error) {
    release()
    entry.remove()
    throw error
  }
}

/** Returns whether the write succeeded. A failure, as on a full disk, must not end the command. */
function attempt(write: () => void): boolean {
  try {
    write()
    return true
  } catch {
    return false
  }
}

/** Until this succeeds, the command is listed as running. */
function storeEnd(entry: Entry, end: Parameters<Entry['end']>[0]): void {
  if (!attempt(() => entry.end(end))) setTimeout(storeEnd, RETRY_MS, entry, end).unref()
}
