// The outermost lifetime, a process's own. What it holds on disk or in a store counts only while it lives.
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

/** For a process of this host. */
export function isRunning(pid: number, startedAt: string | undefined): boolean {
  return startOf(pid) === (startedAt ?? '')
}

/** When a process started, or nothing if it has ended. Without /proc, all that can be told is whether it exists. */
function startOf(pid: number): string | undefined {
  try {
    if (!ON_LINUX) return process.kill(pid, 0) && ''
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8')
    const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    return state === 'Z' ? undefined : fields[18]
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM' ? '' : undefined
  }
}
