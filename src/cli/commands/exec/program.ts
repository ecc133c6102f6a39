// Finds a program and reports its end, as a shell would.
import { accessSync, constants, existsSync, statSync } from 'node:fs'
import { constants as os } from 'node:os'
import { delimiter, resolve } from 'node:path'
import type { ProcessEnd } from '../../../process/index.ts'

export const CANNOT_RUN = 126
export const NOT_FOUND = 127

/** Dying of any other signal could leave a core dump of Belay in the worktree. */
const REPEATED_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGKILL', 'SIGPIPE', 'SIGALRM', 'SIGTERM', 'SIGUSR1', 'SIGUSR2']

/** Why a command cannot be started, if that can be told beforehand. */
export function obstacleTo(command: string, cwd: string): { code: number; reason: string } | undefined {
  const folders = command.includes('/') ? [''] : (process.env.PATH ?? '/usr/bin:/bin').split(delimiter)
  const found = command ? folders.map((folder) => resolve(cwd, folder, command)).filter(existsSync) : []
  if (found.some(isExecutable)) return undefined
  return found.length > 0
    ? { code: CANNOT_RUN, reason: 'not an executable file' }
    : { code: NOT_FOUND, reason: 'command not found' }
}

/** Returns the program's exit code. If a signal ended the program, it ends this process too as it exits. */
export function passOn({ exitCode, signal }: ProcessEnd): number {
  if (!signal) return exitCode ?? 1
  if (REPEATED_SIGNALS.includes(signal)) {
    process.once('exit', () => {
      // Removing a signal's last listener restores its default action, even where Node had set another.
      if (signal !== 'SIGKILL') process.on(signal, () => {}).removeAllListeners(signal)
      process.kill(process.pid, signal)
    })
  }
  return 128 + (os.signals[signal] ?? 0)
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}
