import type { Agent, SessionStore } from '../agent/index.ts'
import type { SessionInfo } from '../messages/index.ts'
import type { Scope } from '../scope/index.ts'
import type { EventHub } from './hub.ts'
import type { Occupancy } from './occupancy.ts'
import type { SessionStatusManager } from './status.ts'

/** What a runtime's sessions share. */
export interface Services {
  store: SessionStore
  hub: EventHub
  statuses: SessionStatusManager
  occupancy: Occupancy
  /** Stopped when the runtime has closed. */
  lifetime: Scope
  agentFor(info: SessionInfo): Promise<Agent>
}
