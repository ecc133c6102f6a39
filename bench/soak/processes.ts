// Reads processes from /proc, without any of Belay's code.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs'

/** A process can end at any moment, and that of another user cannot be read. */
function orElse<T>(read: () => T, otherwise: T): T {
  try {
    return read()
  } catch {
    return otherwise
  }
}

/** It is empty for a process that has ended, even one that is yet to be reaped. */
export function commandLineOf(pid: number): string {
  return orElse(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' '), '')
}

/** The command lines of the processes that work in a folder or below it, whoever their parent now is. */
export function commandsIn(folder: string): string[] {
  const pids = readdirSync('/proc').map(Number).filter(Number.isInteger)
  const isInside = (pid: number): boolean =>
    orElse(() => `${readlinkSync(`/proc/${pid}/cwd`)}/`, '').startsWith(`${folder}/`)
  return pids.filter(isInside).map(commandLineOf).filter(Boolean)
}

/** A process and all below it. */
export function familyOf(pid: number): number[] {
  const children = entriesOf(pid, 'task').flatMap((task) =>
    orElse(() => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8'), '')
      .split(' ')
      .filter(Boolean),
  )
  return [pid, ...children.map(Number).flatMap(familyOf)]
}

/** The descriptors or the threads of a process. */
export function entriesOf(pid: number, kind: 'fd' | 'task'): string[] {
  return orElse(() => readdirSync(`/proc/${pid}/${kind}`), [])
}

export function residentMegabytes(pid: number): number {
  const status = orElse(() => readFileSync(`/proc/${pid}/status`, 'utf8'), '')
  return Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0) / 1024
}
