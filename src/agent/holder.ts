import { readFileSync, readlinkSync } from 'node:fs'
import { hostname } from 'node:os'
import { newId } from '../messages/index.ts'
import type { Holder, SessionRecord } from './store.ts'

const ON_LINUX = process.platform === 'linux'

/** Begins the token of each lease that this thread takes. */
const MINE = newId('holder')
const held = new Set<string>()
let identity: Omit<Holder, 'token'> | undefined
let taken = 0

function self(): Omit<Holder, 'token'> {
  // Containers can share a host name without seeing each other's processes.
  identity ??= {
    host: ON_LINUX ? `${hostname()} ${readlinkSync('/proc/self/ns/pid')}` : hostname(),
    pid: process.pid,
    startedAt: startOf(process.pid) ?? '',
  }
  return identity
}

export function newHolder(): Holder {
  const token = `${MINE} ${++taken}`
  held.add(token)
  return { ...self(), token }
}

export function dropHolder({ token }: Holder): void {
  held.delete(token)
}

/** Whether a lease still counts. On its holder's host, a death is seen at once; elsewhere, when the lease runs out. */
export function isLive(lease: SessionRecord['lease'], now: number = Date.now()): boolean {
  if (!lease) return false
  const { host, pid, startedAt, token } = lease.holder
  if (token.startsWith(MINE)) return held.has(token)
  return lease.expiresAt > now && (host !== self().host || startOf(pid) === startedAt)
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
