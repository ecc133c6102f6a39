import { closeSync, openSync, readSync } from 'node:fs'
import { constants } from 'node:os'
import { parseStat } from './identity.ts'

/** Only Linux has the process table as files. */
export const HAS_TABLE: boolean = process.platform === 'linux'

export interface ProcessStat {
  pid: number
  name: string
  group: number
  /** In clock ticks since boot. With the pid, it tells one process from every other. */
  startedAt: number
  /** It has ended, and waits to be reaped. */
  ended: boolean
  ignoresSigterm: boolean
  /** It has no environment to read: it was given none, is exiting, or is part of the kernel. */
  withoutEnvironment: boolean
}

const PF_EXITING = 0x4
const PF_KTHREAD = 0x200000

export function statOf(pid: number): ProcessStat | undefined {
  const stat = readProc(pid, 'stat', 'utf8')
  if (!stat) return undefined
  const { name, state, field } = parseStat(stat)
  return {
    pid,
    name,
    group: field(5),
    startedAt: field(22),
    // A zombie's other threads may still hold its ports and files.
    ended: (state === 'Z' || state === 'X') && field(20) <= 1,
    ignoresSigterm: (field(33) & (1 << (constants.signals.SIGTERM - 1))) !== 0,
    withoutEnvironment: (field(9) & (PF_EXITING | PF_KTHREAD)) !== 0 || (field(51) !== 0 && field(50) === field(51)),
  }
}

/** The environment that a process began with, separated by NULs. Undefined if it is gone, or another user's. */
export function environmentOf(pid: number): string | undefined {
  return readProc(pid, 'environ', 'latin1')
}

let buffer = Buffer.allocUnsafe(64 * 1024)

/** Reads the whole file in one call, because a second read could come after an exec and would then find nothing. */
function readProc(pid: number, file: string, encoding: BufferEncoding): string | undefined {
  let fd: number | undefined
  try {
    fd = openSync(`/proc/${pid}/${file}`, 'r')
    for (; ; buffer = Buffer.allocUnsafe(buffer.length * 4)) {
      const length = readSync(fd, buffer, 0, buffer.length, 0)
      if (length < buffer.length) return buffer.toString(encoding, 0, length)
    }
  } catch {
    return undefined
  } finally {
    if (fd !== undefined) closeSync(fd)
  }
}
