import { newId } from '../messages/index.ts'
import { isRunning, thisProcess } from '../process/identity.ts'
import type { Holder, SessionRecord } from './session-record.ts'

/** The start of the token of each lease that this thread takes. */
const OWN_PREFIX = newId('holder')
const held = new Set<string>()
let taken = 0

export function newHolder(): Holder {
  const token = `${OWN_PREFIX} ${++taken}`
  held.add(token)
  return { ...thisProcess(), token }
}

export function dropHolder({ token }: Holder): void {
  held.delete(token)
}

/** Whether a lease still counts. Its holder's death is seen at once on the same host, and elsewhere when it expires. */
export function isLive(lease: SessionRecord['lease'], now: number = Date.now()): boolean {
  if (!lease) return false
  const { host, pid, startedAt, token } = lease.holder
  if (token.startsWith(OWN_PREFIX)) return held.has(token)
  return lease.expiresAt > now && (host !== thisProcess().host || isRunning(pid, startedAt))
}
