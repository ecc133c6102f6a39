import { resolve } from 'node:path'
import { Readable } from 'node:stream'
import { WRITE_LOG } from '../../executor/index.ts'
import { type ProcessEnd, type SpawnOptions, spawnLogged } from '../../process/index.ts'
import { currentScope } from '../../scope/index.ts'
import { spawnWithOutput } from './bash.ts'

export interface RecordedProcess {
  /** Its standard output and error together. Read it, or the process blocks once the pipe is full. */
  output: Readable
  /** Resolves when the process and all its descendants are gone. */
  ended: Promise<ProcessEnd>
}

/**
 * Like `spawn`, under the write log if the current tool has `recording: 'log'` and there is one. The process has no
 * standard input. Rejects with `spawn-failed` if it cannot start.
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
  const { output, ended } = await (log
    ? spawnLogged(log, command, args, options)
    : spawnWithOutput(command, args, options))
  return { output: output ?? Readable.from([]), ended }
}
