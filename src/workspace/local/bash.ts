import { closeSync } from 'node:fs'
import { endStuckEditors, type LoggedProcess, type SpawnOptions, spawn, spawnLogged } from '../../process/index.ts'
import type { Launch } from '../sandbox/confinement.ts'
import type { Command, CommandEnd, RunningCommand } from '../workspace.ts'
import { commandEnvironment } from './environment.ts'
import { openPipe } from './pipe.ts'

/** Joins standard error to standard output, which keeps their order, where the two cannot be given one pipe. */
const JOIN_STREAMS = 'exec "$0" "$@" 2>&1'

/** How long to go on reading once the processes are gone. Only a process that escaped the kill keeps the pipe open. */
const DRAIN_MS = 50

type OnOutput = (text: string) => unknown
type Started = Pick<LoggedProcess, 'pid' | 'output' | 'ended'>

export async function startCommand(command: Command, onOutput: OnOutput, signal: AbortSignal): Promise<RunningCommand> {
  const { script, sandbox } = command
  if (!sandbox)
    return { ended: drain(await launch({ program: 'bash', args: ['-c', '--', script] }, command, signal), onOutput) }
  const { confine } = await import('../sandbox/index.ts')
  const confined = await confine(sandbox, command, onOutput)
  try {
    const child = await launch(confined, command, signal)
    return { ended: drain(child, confined.onOutput).then(confined.finish).finally(confined.release) }
  } catch (error) {
    confined.release()
    throw error
  }
}

function launch(
  { program, args, env: added }: Launch,
  { worktree, env, log }: Command,
  signal: AbortSignal,
): Promise<Started> {
  const options = { cwd: worktree, env: { ...commandEnvironment(env), ...added }, signal }
  return log ? spawnLogged(log, program, args, options) : spawnWithOutput(program, args, options)
}

async function drain({ pid, output, ended }: Started, onOutput: OnOutput): Promise<CommandEnd> {
  const editors = new Set<string>()
  const unwatch = endStuckEditors(pid, (name) => editors.add(name))
  let hasEnded = false
  const pass = (text: string): void => {
    const taken = onOutput(text)
    if (!(taken instanceof Promise) || hasEnded) return
    output?.pause()
    void taken.then(() => output?.resume())
  }
  const closed = new Promise((resolve) => output?.setEncoding('utf8').on('data', pass).once('close', resolve))
  let timer: NodeJS.Timeout | undefined
  try {
    const end = await ended
    // No more than one pipe's worth is left.
    hasEnded = true
    output?.resume()
    // On a busy machine the timer can fire before the pipe is polled, so also wait for an immediate, which runs later.
    await Promise.race([closed, new Promise((resolve) => (timer = setTimeout(() => setImmediate(resolve), DRAIN_MS)))])
    return editors.size > 0 ? { ...end, editors: [...editors] } : end
  } finally {
    unwatch()
    clearTimeout(timer)
    output?.destroy()
  }
}

/** Starts a process whose standard output and error go to one pipe. Rejects if it cannot start. */
export async function spawnWithOutput(
  command: string,
  args: readonly string[],
  options: SpawnOptions,
): Promise<Started> {
  const pipe = process.platform === 'linux' ? await openPipe() : undefined
  try {
    // A process that is started and then killed may do its work first.
    options.signal?.throwIfAborted()
    const child = pipe
      ? spawn(command, args, { ...options, stdio: ['ignore', pipe.writer, pipe.writer] })
      : spawn('bash', ['-c', JOIN_STREAMS, command, ...args], { ...options, stdio: ['ignore', 'pipe', 'ignore'] })
    // Without a pid, it did not start, and `ended` rejects with the reason.
    const pid = child.pid ?? (await (child.ended as Promise<never>))
    return { pid, output: pipe?.reader ?? child.stdout ?? undefined, ended: child.ended }
  } catch (error) {
    pipe?.reader.destroy()
    throw error
  } finally {
    if (pipe) closeSync(pipe.writer)
  }
}
