// A logged process is started by the write log's recorder, and so is not a child of Belay's. It is owned all the same.

import type { Readable } from 'node:stream'
import { BelayError } from '../messages/index.ts'
import { GAVE_UP, withinGrace } from '../scope/index.ts'
import { type Child, own, type ProcessEnd, startError, supervise } from './spawn.ts'

export interface LaunchOptions {
  cwd?: string | undefined
  env?: NodeJS.ProcessEnv | undefined
}

export interface LaunchedProcess extends Child {
  /** Its standard output and error together. Absent if it shares Belay's terminal. */
  output: Readable | undefined
  /** How the log got in its way, as far as is known by now. */
  hindrances(): Pick<ProcessEnd, 'unprivileged' | 'recorderDied'>
}

export type Launcher = (command: string, args: readonly string[], options: LaunchOptions) => Promise<LaunchedProcess>

export interface LoggedProcess extends Pick<LaunchedProcess, 'pid' | 'output'> {
  /** Resolves when the process and all its descendants are gone. */
  ended: Promise<ProcessEnd>
}

/** How to start a process under each log that is open in this process, by the log's id. */
export const launchers = new Map<string, Launcher>()

/** Like `spawn`, with all that the process and its descendants change recorded in a log. Rejects if it cannot start. */
export async function spawnLogged(
  log: string,
  command: string,
  args: readonly string[],
  { signal, ...options }: LaunchOptions & { signal?: AbortSignal | undefined },
): Promise<LoggedProcess> {
  signal?.throwIfAborted()
  const launch = launchers.get(log)
  if (!launch)
    throw new BelayError('spawn-failed', `Could not start ${command}, as its write log is closed. Try again.`)
  const { scope, marker, env } = own(options.env, signal)
  const launching = launch(command, args, { cwd: options.cwd, env })
  const ended = launching.then(
    async (child) => ({ ...(await supervise(child, marker, scope)), ...child.hindrances() }),
    async (cause: unknown) => {
      await scope.close()
      throw startError(command, options, cause)
    },
  )
  // A stop does not wait for a recorder that is frozen. A process that it starts later is killed at once.
  scope.closedBy(withinGrace(scope, launching).then((child) => (child === GAVE_UP ? undefined : ended)))
  ended.catch(() => {})
  const { pid, output } = await launching.catch(() => ended as Promise<never>)
  return { pid, output, ended }
}
