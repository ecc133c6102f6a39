import { ScopeKey } from '../../scope/index.ts'
import type { Workspace } from '../workspace.ts'
import type { CommandOperations } from './port.ts'

/** How the tools of a session's runs reach its list of commands. */
export interface SessionCommands {
  sessionId: string
  operations: CommandOperations
  /** Absent where the workspace is on another machine, which lists the commands itself. */
  listing: ((workspace: Workspace) => Workspace) | undefined
}

/** Set on the scope that owns a session's background commands. */
export const SESSION_COMMANDS = new ScopeKey<SessionCommands>()
