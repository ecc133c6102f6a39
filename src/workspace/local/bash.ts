import { closeSync } from 'node:fs'
import type { Readable } from 'node:stream'
import { type OwnedProcess, type ProcessEnd, type SpawnOptions, spawn, spawnLogged } from '../../process/index.ts'
import type { Command, RunningCommand } from '../workspace.ts'
import { commandEnvironment } from './environment.ts'
import { openPipe } from './pipe.ts'

/** Joins standard error to standard output, which keeps their order, and leaves the script's own text alone. */
const LAUNCHER = 'exec -a bash "$BASH" -c -- "$1" 2>&1'

/** How long to go on reading once the processes are gone. Only a process that escaped the kill keeps the pipe open. */
const DRAIN_MS = 50

type OnOutput = (text: string) => void

export async function startCommand(command: Command, onOutput: OnOutput, signal: AbortSignal): Promise<RunningCommand> {
  const { script, worktree, env, log } = command
  const options = { cwd: worktree, env: commandEnvironment(env), signal }
  if (log) {
    const child = await spawnLogged(log, 'bash', ['-c', '--', script], options)
    return { ended: drain(child, child.output ?? null, onOutput) }
  }
  const { child, output } = await spawnBash(script, options)
  const ended = drain(child, output, onOutput)
  // Without a pid, bash did not start, and `ended` rejects with the reason.
  if (child.pid === undefined) await ended
  return { ended }
}

async function drain(
  child: Pick<OwnedProcess, 'ended'>,
  output: Readable | null,
  onOutput: OnOutput,
): Promise<ProcessEnd> {
  const closed = new Promise((resolve) => output?.setEncoding('utf8').on('data', onOutput).once('close', resolve))
  let timer: NodeJS.Timeout | undefined
  try {
    const end = await child.ended
    // On a busy machine the timer can fire before the pipe is polled, so also wait for an immediate, which runs later.
    await Promise.race([closed, new Promise((resolve) => (timer = setTimeout(() => setImmediate(resolve), DRAIN_MS)))])
    return end
  } finally {
    clearTimeout(timer)
    output?.destroy()
  }
}

async function spawnBash(
  script: string,
  options: SpawnOptions,
): Promise<{ child: OwnedProcess; output: Readable | null }> {
  const pipe = process.platform === 'linux' ? await openPipe() : undefined
  try {
    const stdout = pipe?.writer ?? 'pipe'
    const child = spawn('bash', ['-c', LAUNCHER, 'bash', script], { ...options, stdio: ['ignore', stdout, 'ignore'] })
    return { child, output: pipe?.reader ?? child.stdout }
  } catch (error) {
    pipe?.reader.destroy()
    throw error
  } finally {
    if (pipe) closeSync(pipe.writer)
  }
}
