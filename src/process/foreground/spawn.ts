import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { BelayError, messageOf } from '../../messages/index.ts'
import { ProcessTree } from '../kill.ts'
import { marked, markerOf } from '../marker.ts'
import type { ProcessEnd } from '../spawn.ts'
import { ensureWatchdog, PARENT_MARKER } from '../watchdog.ts'

export interface ForegroundOptions {
  cwd: string
  env: NodeJS.ProcessEnv
  /** Ends the process and its descendants. */
  signal: AbortSignal
}

export interface ForegroundProcess {
  pid: number
  /** Resolves when the process and all its descendants are gone. */
  ended: Promise<ProcessEnd>
}

const GRACE_MS = 1_000
const LINGER_MS = 250

/** Waits for a line, and kills the process if the input ends first. The watchdog gets a second for its SIGTERM. */
const GUARD = `
read -r _ && exit
for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$1" || exit; sleep 0.1; done
kill -KILL "$1"
`

/** `env` with the marker by which `killProcessesOf` finds the run's processes. */
export function markedForRun(env: NodeJS.ProcessEnv, runId: string): NodeJS.ProcessEnv {
  return marked(env, [markerOf(runId)])
}

/** Like `spawn`, but the process stays in this one's group and has its standard streams, so it can use the terminal. */
export async function spawnInForeground(
  command: string,
  args: readonly string[],
  { cwd, env, signal }: ForegroundOptions,
): Promise<ForegroundProcess> {
  const marker = markerOf()
  ensureWatchdog()
  const child = spawn(command, args, { cwd, env: marked(env, [PARENT_MARKER, marker]), stdio: 'inherit' })
  const { pid } = child
  if (pid === undefined) {
    const [cause] = await once(child, 'error')
    throw new BelayError('spawn-failed', `Could not start ${command} in ${cwd} (${messageOf(cause)}).`, { cause })
  }
  const dismissGuard = guard(pid)
  const tree = new ProcessTree(marker)

  const force = async (): Promise<void> => {
    // The tree does not hold a process that has cleared its environment, nor any where there is no /proc.
    setTimeout(() => child.kill('SIGKILL'), GRACE_MS).unref()
    if (!(await tree.waitUpTo(0)).some((member) => member.pid === pid)) child.kill('SIGTERM')
    await tree.kill(GRACE_MS)
  }
  // A failure to kill the tree reaches the caller through `ended`.
  const onAbort = (): void => void force().catch(() => {})
  if (signal.aborted) onAbort()
  else signal.addEventListener('abort', onAbort, { once: true })

  const supervise = async (): Promise<ProcessEnd> => {
    await new Promise((resolve) => child.once('exit', resolve))
    dismissGuard()
    signal.removeEventListener('abort', onAbort)
    const interrupted = signal.aborted
    const leftovers = interrupted ? [] : (await tree.waitUpTo(LINGER_MS)).map(({ name }) => name)
    const survivors = (await tree.kill(GRACE_MS)).map(({ name, pid }) => `${name} (${pid})`)
    return { exitCode: child.exitCode, signal: child.signalCode, interrupted, leftovers, survivors }
  }
  return { pid, ended: supervise() }
}

/** The watchdog finds a process by its group or its marker, and this one may have neither. Returns the way to cancel. */
function guard(pid: number): () => void {
  const child = spawn('/bin/sh', ['-c', GUARD, 'belay-guard', String(pid)], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  child.on('error', () => {}).unref()
  child.stdin?.on('error', () => {})
  return () => void child.stdin?.end('\n')
}
