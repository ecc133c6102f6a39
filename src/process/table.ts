import { readdirSync, readFileSync } from 'node:fs'
import { constants } from 'node:os'

/** Only Linux has the process table as files. */
export const HAS_TABLE = process.platform === 'linux'

export interface LiveProcess {
  pid: number
  name: string
  group: number
  ignoresSigterm: boolean
}

/** A process that still runs. One that has ended and waits to be reaped does not count. */
export function liveProcess(pid: number): LiveProcess | undefined {
  let stat: string
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8')
  } catch {
    return undefined
  }
  // The name may itself hold spaces and brackets. The fields after it are in proc_pid_stat(5), from the third on.
  const nameEnd = stat.lastIndexOf(')')
  const fields = stat.slice(nameEnd + 2).split(' ')
  if (fields[0] === 'Z' || fields[0] === 'X') return undefined
  return {
    pid,
    name: stat.slice(stat.indexOf('(') + 1, nameEnd),
    group: Number(fields[2]),
    ignoresSigterm: (Number(fields[30]) & (1 << (constants.signals.SIGTERM - 1))) !== 0,
  }
}

export function liveProcesses(): LiveProcess[] {
  return readdirSync('/proc').flatMap((entry) => (/^\d+$/.test(entry) && liveProcess(Number(entry))) || [])
}
