// Identifies a process. A lease or a claim on disk is valid only while the process that took it is alive.
import { readFileSync, readlinkSync } from 'node:fs'
import { hostname } from 'node:os'

export interface ProcessIdentity {
  /** The same for processes that can see each other's ids. */
  host: string
  pid: number
  /** Tells the process from a later one with its id. */
  startedAt: string
}

const ON_LINUX = process.platform === 'linux'

let identity: ProcessIdentity | undefined

export function thisProcess(): ProcessIdentity {
  // Containers can share a host name without seeing each other's processes.
  identity ??= {
    host: ON_LINUX ? `${hostname()} ${readlinkSync('/proc/self/ns/pid')}` : hostname(),
    pid: process.pid,
    startedAt: startOf(process.pid) ?? '',
  }
  return identity
}

/** Whether a process is still alive. It works only for processes on this host. */
export function isRunning(pid: number, startedAt: string | undefined): boolean {
  return startOf(pid) === (startedAt ?? '')
}

/** Whether a process of this host has been stopped, as by Ctrl+Z or a debugger. It needs /proc. */
export function isSuspended(pid: number): boolean {
  return /^[Tt]$/.test(statOf(pid)?.state ?? '')
}

/** Names a process of this host that is in the way, and says what to do about it. It ends a sentence. */
export function describeBlocker(pid: number): string {
  const name = statOf(pid)?.name
  const who = `process ${pid}${name ? ` (${name})` : ''}`
  return isSuspended(pid)
    ? `${who}, which is suspended. Resume it with fg or kill -CONT ${pid}, or end it, and try again.`
    : `${who}. Let it finish, or end it, and try again.`
}

function statOf(pid: number): ReturnType<typeof parseStat> | undefined {
  try {
    return parseStat(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return undefined
  }
}

/** When a process started, or nothing if it has ended. Without /proc, all that can be told is whether it exists. */
function startOf(pid: number): string | undefined {
  try {
    if (!ON_LINUX) return process.kill(pid, 0) && ''
    const { state, field } = parseStat(readFileSync(`/proc/${pid}/stat`, 'utf8'))
    return state === 'Z' ? undefined : String(field(22))
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM' ? '' : undefined
  }
}

/** A process's stat file. Fields are numbered as in proc_pid_stat(5). */
export function parseStat(text: string): { name: string; state: string | undefined; field(number: number): number } {
  // The name may itself hold spaces and brackets.
  const nameEnd = text.lastIndexOf(')')
  const fields = text.slice(nameEnd + 2).split(' ')
  return {
    name: text.slice(text.indexOf('(') + 1, nameEnd),
    state: fields[0],
    field: (number) => Number(fields[number - 3]),
  }
}
