import { newId } from '../messages/index.ts'
import { isRunning, thisProcess } from '../process/identity.ts'
import type { Holder, SessionRecord } from './store.ts'

/** Begins the token of each lease that this thread takes. */
const MINE = newId('holder')
const held = new Set<string>()
let taken = 0

export function newHolder(): Holder {
  const token = `${MINE} ${++taken}`
  held.add(token)
  return { ...thisProcess(), token }
}

export function dropHolder({ token }: Holder): void {
  held.delete(token)
}

/** Whether a lease still counts. On its holder's host, a death is seen at once; elsewhere, when the lease runs out. */
export function isLive(lease: SessionRecord['lease'], now: number = Date.now()): boolean {
  if (!lease) return false
  const { host, pid, startedAt, token } = lease.holder
  if (token.startsWith(MINE)) return held.has(token)
  return lease.expiresAt > now && (host !== thisProcess().host || isRunning(pid, startedAt))
}
