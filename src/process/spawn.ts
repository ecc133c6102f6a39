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
}

export interface OwnedProcess extends ChildProcess {
  /** Resolves when the process and all its descendants are gone. Rejects if it could not start. */
  readonly ended: Promise<ProcessEnd>
}

/** How long descendants may run on after the process exits. `cmd > >(sort > out)` needs it. */
const LINGER_MS = 250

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
  const parent = currentScope()
  parent?.assertOpen()
  parent?.signal.throwIfAborted()
  const marker = markerOf()
  const runId = OWNERSHIP.get(parent)?.runId
  const env = marked(options.env ?? process.env, [PARENT_MARKER, marker, ...(runId ? [markerOf(runId)] : [])])
  // Make the scope before the process. It throws on an invalid signal, which would leave the process with no owner.
  const scope = new Scope({ parent, signal })
  let child: ChildProcess
  try {
    ensureWatchdog()
    child = nodeSpawn(command, args, { ...options, env, detached: HAS_GROUPS })
  } catch (cause) {
    void scope.close()
    throw startError(command, options, cause)
  }
  const ended =
    child.pid === undefined
      ? failure(child, command, options).finally(() => scope.close())
      : supervise(child, child.pid, marker, scope, timeout)
  // Callers may use the child's events instead.
  ended.catch(() => {})
  return Object.assign(child, { ended })
}

async function failure(child: ChildProcess, command: string, options: SpawnOptions): Promise<never> {
  const [cause] = await once(child, 'error')
  throw startError(command, options, cause)
}

/** Node throws some failures to start and emits others. */
function startError(command: string, { cwd = '.' }: SpawnOptions, cause: unknown): BelayError {
  const advice = ADVICE[(cause as NodeJS.ErrnoException).code ?? ''] ?? ''
  const message = `Could not start ${command} in ${cwd} (${messageOf(cause)}). ${advice}`
  return new BelayError('spawn-failed', message.trim(), { cause })
}

async function supervise(
  child: ChildProcess,
  pid: number,
  marker: string,
  scope: Scope,
  timeout?: number,
): Promise<ProcessEnd> {
  scope.stopAfter(timeout || undefined)
  const tree = new ProcessTree(marker, pid)
  const unwatch = watchGroup(pid)
  let interruptedBySigterm = false
  scope.defer(() => tree.kill(scope.graceMs))
  scope.onStop(({ mode }) => {
    if (mode !== 'force') return
    interruptedBySigterm = heedsSigterm(child, pid)
    // A failure reaches the caller below.
    tree.kill(scope.graceMs).catch(() => {})
  })

  await new Promise((resolve) => child.once('exit', resolve))
  const { exitCode, signalCode: signal } = child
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
function heedsSigterm(child: ChildProcess, pid: number): boolean {
  if (child.exitCode !== null || child.signalCode !== null) return false
  if (!HAS_TABLE) return true
  const stat = statOf(pid)
  return stat !== undefined && !stat.ended && !stat.ignoresSigterm
}
