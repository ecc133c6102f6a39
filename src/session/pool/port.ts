import type { CommandInfo, SessionInfo } from '../../messages/index.ts'
import type { FileSystemRuntime } from '../../snapshot/index.ts'
import type { AppCommand } from '../../workspace/index.ts'

/**
 * Workers that run turns for a runtime. All that they need is in the store, so a pool only says when to look,
 * and repeating itself does no harm.
 */
export interface Pool {
  /** The host that has this node's folders. Absent where all workers can reach them. */
  readonly home: string | undefined
  /** Has a worker call `runNext` for the session until it is idle. Rejects if that cannot be arranged. */
  wake(info: SessionInfo): Promise<void>
  /** Has the session's worker read its record, in case it missed the notice of a stop. Never rejects. */
  nudge(info: SessionInfo): void
  /** Reaches the session's files and snapshots where they are. */
  fileSystemFor(info: SessionInfo): FileSystemRuntime
  /** Has a worker start the app's command, since only a worker knows the agent's shell. */
  startCommand(info: SessionInfo, command: AppCommand): Promise<CommandInfo>
}
