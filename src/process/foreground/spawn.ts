import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { marked, markerOf } from '../marker.ts'
import type { ProcessEnd } from '../spawn.ts'
import { childOf, own, startError, supervise } from '../spawn.ts'
import { statOf } from '../table.ts'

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

/** `env` with the marker by which `killProcessesOf` finds the run's processes. */
export function markedForRun(env: NodeJS.ProcessEnv, runId: string): NodeJS.ProcessEnv {
  return marked(env, [markerOf(runId)])
}

/** Like `spawn`, but the process stays in this one's group and has its standard streams, so it can use the terminal. */
export async function spawnInForeground(
  command: string,
  args: readonly string[],
  options: ForegroundOptions,
): Promise<ForegroundProcess> {
  const { scope, marker, env } = own(options.env, options.signal)
  try {
    const child = spawn(command, args, { cwd: options.cwd, env, stdio: 'inherit' })
    if (child.pid === undefined) throw (await once(child, 'error'))[0]
    const started = { ...childOf(child, child.pid), startedAt: statOf(child.pid)?.startedAt }
    return { pid: child.pid, ended: supervise(started, marker, scope) }
  } catch (cause) {
    await scope.close()
    throw startError(command, options, cause)
  }
}
