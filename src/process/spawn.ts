import { type ChildProcess, type SpawnOptions as NodeSpawnOptions, spawn as nodeSpawn } from 'node:child_process'
import { once } from 'node:events'
import { BelayError, messageOf } from '../messages/index.ts'
import { currentScope, OWNERSHIP, Scope } from '../scope/index.ts'
import { HAS_GROUPS, ProcessTree } from './kill.ts'
import { marked, markerOf } from './marker.ts'
import { HAS_TABLE, statOf } from './table.ts'
import { ensureWatchdog, PARENT_MARKER, watchGroup } from './watchdog.ts'

/** Node's options. `signal` and `timeout` end the whole tree, as a stop does. */
export type SpawnOptions = Omit<NodeSpawnOptions, 'detached' | 'killSignal'>

export interface ProcessEnd {
  exitCode: number | null
  signal: NodeJS.Signals | null
  /** A stop cut it short. Its exit code then says little, as many programs answer SIGTERM with 0. */
  interrupted: boolean
  /** The names of the descendants that were still running after it exited, and were killed. */
  leftovers: string[]
  /** The descendants that outlasted SIGKILL, each as `name (pid)`. */
  survivors: string[]
  /** The set-uid programs that it started, which got none of their privileges under the write log. */
  unprivileged?: string[]
  /** It was killed because the write log's recorder died. */
  recorderDied?: true
}

export type Exit = Pick<ProcessEnd, 'exitCode' | 'signal'>

/** A process that has started, whoever its parent is. */
export interface Child {
  pid: number
  /** As in /proc. It is given if the process may be gone before that can be read. */
  startedAt?: number
  exited: Promise<Exit>
  hasExited(): boolean
}

export interface OwnedProcess extends ChildProcess {
  /** Resolves when the process and all its descendants are gone. Rejects if it could not start. */
  readonly ended: Promise<ProcessEnd>
}

/** How long descendants may run on after the process exits. `cmd > >(sort > out)` needs it. */
const LINGER_MS = 250
/** How long after a kill the news of the exit may take. A parent that is frozen never sends it. */
const EXIT_NEWS_MS = 500

const ADVICE: Record<string, string> = {
  ENOENT: 'Check that both exist.',
  ENOTDIR: 'Check that both exist.',
  E2BIG: 'The command is too long. Put it in a file, and run that.',
}

/**
 * Starts a process that belongs to the current tool call. When the call is forced to stop or ends,
 * the process is killed along with its descendants, and the call settles once they are gone.
 * They are also killed if the Belay process dies.
 *
 * @example
 * const build = spawn('make', ['all'], { cwd: ctx.worktree, stdio: 'ignore' })
 * const { exitCode } = await build.ended
 */
export function spawn(command: string, options?: SpawnOptions): OwnedProcess
export function spawn(command: string, args?: readonly string[], options?: SpawnOptions): OwnedProcess
export function spawn(command: string, second?: readonly string[] | SpawnOptions, third?: SpawnOptions): OwnedProcess {
  const args = Array.isArray(second) ? second : []
  const { signal, timeout, ...options }: SpawnOptions =
    third ?? (Array.isArray(second) ? {} : { ...(second as SpawnOptions) })
  const { scope, marker, env } = own(options.env, signal)
  let child: ChildProcess
  try {
    child = nodeSpawn(command, args, { ...options, env, detached: HAS_GROUPS })
  } catch (cause) {
    void scope.close()
    throw startError(command, options, cause)
  }
  const ended =
    child.pid === undefined
      ? failure(child, command, options).finally(() => scope.close())
      : supervise(childOf(child, child.pid), marker, scope, timeout)
  // Callers may use the child's events instead.
  ended.catch(() => {})
  return Object.assign(child, { ended })
}

/** Makes the scope of a process that is about to start, and marks its environment. */
export function own(
  given: NodeJS.ProcessEnv | undefined,
  signal: AbortSignal | undefined,
): { scope: Scope; marker: string; env: NodeJS.ProcessEnv } {
  const parent = currentScope()
  parent?.assertOpen()
  parent?.signal.throwIfAborted()
  const marker = markerOf()
  const runId = OWNERSHIP.get(parent)?.runId
  const env = marked(given ?? process.env, [PARENT_MARKER, marker, ...(runId ? [markerOf(runId)] : [])])
  ensureWatchdog()
  // Make the scope before the process. It throws on an invalid signal, which would leave the process with no owner.
  return { scope: new Scope({ parent, signal }), marker, env }
}

export function childOf(child: ChildProcess, pid: number): Child {
  return {
    pid,
    exited: new Promise((resolve) => child.once('exit', (exitCode, signal) => resolve({ exitCode, signal }))),
    hasExited: () => child.exitCode !== null || child.signalCode !== null,
  }
}

async function failure(child: ChildProcess, command: string, options: SpawnOptions): Promise<never> {
  const [cause] = await once(child, 'error')
  throw startError(command, options, cause)
}

/** Node throws some failures to start and emits others. */
export function startError(command: string, { cwd = '.' }: SpawnOptions, cause: unknown): BelayError {
  const advice = ADVICE[(cause as NodeJS.ErrnoException).code ?? ''] ?? ''
  const message = `Could not start ${command} in ${cwd} (${messageOf(cause)}). ${advice}`
  return new BelayError('spawn-failed', message.trim(), { cause })
}

export async function supervise(child: Child, marker: string, scope: Scope, timeout?: number): Promise<ProcessEnd> {
  scope.stopAfter(timeout || undefined)
  const tree = new ProcessTree(marker, child.pid, child.startedAt)
  const unwatch = watchGroup(child.pid)
  let interruptedBySigterm = false
  scope.defer(() => tree.kill(scope.graceMs))
  const killed = new Promise<Exit>((resolve) =>
    scope.onStop(({ mode }) => {
      if (mode !== 'force') return
      interruptedBySigterm = heedsSigterm(child)
      const giveUp = (): unknown => setTimeout(resolve, EXIT_NEWS_MS, { exitCode: null, signal: 'SIGKILL' }).unref()
      // A failure reaches the caller below.
      tree.kill(scope.graceMs).then(giveUp, () => {})
    }),
  )

  const { exitCode, signal } = await Promise.race([child.exited, killed])
  const interrupted = interruptedBySigterm || (scope.forced && signal !== null)
  try {
    const lingering = scope.forced ? [] : await tree.waitUpTo(LINGER_MS)
    const survivors = (await tree.kill(scope.graceMs)).map(({ name, pid }) => `${name} (${pid})`)
    return { exitCode, signal, interrupted, leftovers: lingering.map(({ name }) => name), survivors }
  } finally {
    await scope.close()
    unwatch()
  }
}

/** Whether SIGTERM would interrupt the process. False if it has just exited, even if Node has not reported that yet. */
function heedsSigterm({ pid, hasExited }: Child): boolean {
  if (hasExited()) return false
  if (!HAS_TABLE) return true
  const stat = statOf(pid)
  return stat !== undefined && !stat.ended && !stat.ignoresSigterm
}
