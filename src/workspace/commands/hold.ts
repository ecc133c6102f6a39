import { markerOf } from '../../process/index.ts'
import { warn } from '../../scope/index.ts'
import type { Command, CommandEnd, RunningCommand, Workspace } from '../workspace.ts'
import type { Entry } from './entry.ts'
import { OutputWriter } from './output.ts'

const CHECK_MS = 100
const CHECKS_PER_TOUCH = 20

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
    attempt(() => entry.end({ reason, exitCode, signal, ...(survivors.length > 0 && { survivors }) }))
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

function attempt(write: () => void): void {
  try {
    write()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') warn("Storing a background command's state", error)
  }
}
