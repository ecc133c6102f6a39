import { once } from 'node:events'
import { resolve } from 'node:path'
import { PassThrough, Readable } from 'node:stream'
import { WRITE_LOG } from '../../executor/index.ts'
import { type ProcessEnd, type SpawnOptions, spawnLogged } from '../../process/index.ts'
import { currentScope, Scope } from '../../scope/index.ts'
import { WORKSPACE } from '../key.ts'
import type { Workspace } from '../workspace.ts'
import { spawnWithOutput } from './bash.ts'

export interface RecordedProcess {
  /** Its standard output and error together. Read it, or the process blocks once the pipe is full. */
  output: Readable
  /** Resolves when the process and all its descendants are gone. */
  ended: Promise<ProcessEnd>
}

/**
 * Like `spawn`, under the write log if the current tool has `recording: 'log'` and there is one. The process has no
 * standard input. Rejects with `spawn-failed` if it cannot start. In a remote workspace it runs there, and gets of `env`
 * only what differs from this process's own.
 *
 * @example
 * const { output, ended } = await spawnRecorded('make', ['all'], { cwd: ctx.worktree })
 * for await (const chunk of output) ctx.update(String(chunk))
 */
export async function spawnRecorded(
  command: string,
  args: readonly string[] = [],
  { cwd = process.cwd(), ...rest }: Pick<SpawnOptions, 'env' | 'signal'> & { cwd?: string } = {},
): Promise<RecordedProcess> {
  const log = WRITE_LOG.get(currentScope())
  const options = { ...rest, cwd: resolve(cwd) }
  const workspace = WORKSPACE.get(currentScope())
  if (workspace) return spawnIn(workspace, [command, ...args], options, log)
  const { output, ended } = await (log
    ? spawnLogged(log, command, args, options)
    : spawnWithOutput(command, args, options))
  return { output: output ?? Readable.from([]), ended }
}

async function spawnIn(
  workspace: Workspace,
  words: readonly string[],
  { cwd, env = {}, signal }: Pick<SpawnOptions, 'env' | 'signal'> & { cwd: string },
  log: string | undefined,
): Promise<RecordedProcess> {
  const script = `exec -- ${words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ')}`
  const changed = Object.entries(env).flatMap(([name, value]) =>
    value === process.env[name] ? [] : [[name, value ?? null]],
  )
  // Like any process of a call, it ends with the call.
  const scope = new Scope({ parent: currentScope(), signal })
  const output = new PassThrough()
  const onOutput = (text: string): unknown => output.write(text) || once(output, 'drain').catch(() => {})
  const started = workspace.startCommand(
    { script, worktree: cwd, env: Object.fromEntries(changed), log },
    onOutput,
    scope.signal,
  )
  const ended = started
    .then((running) => running.ended)
    .finally(() => {
      output.end()
      void scope.close()
    })
  scope.closedBy(ended)
  await started
  return { output, ended }
}
