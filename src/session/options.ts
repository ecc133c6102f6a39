import type { Agent } from '../agent/index.ts'
import type { SessionInfo } from '../messages/index.ts'
import type { SessionStore } from '../record/index.ts'
import type { FileSystemRuntime } from '../snapshot/index.ts'
import type { Recording } from '../undo/index.ts'
import type { Pool } from './pool/port.ts'
import type { WorkspaceSource } from './remote/workspaces.ts'

export interface RuntimeOptions<Context = unknown, Output = unknown> {
  /** A function is called for each turn, so keys and prompts can differ by user. */
  agent: Agent<Context, Output> | ((info: SessionInfo) => Agent<Context, Output> | Promise<Agent<Context, Output>>)
  /** By default `BELAY_DATA_DIR`, or else `belay` in the XDG data folder. */
  dataDir?: string
  /** By default SQLite, in `dataDir`. One that you pass is yours to close. */
  store?: SessionStore
  /** Where snapshots are kept and files are reached. By default this machine, under `dataDir`. */
  fileSystem?: FileSystemRuntime
  /**
   * The remote workspace in which sessions work, from `connectWorkspace`. One that you pass is yours to close. A function
   * is asked once for each session, and for a fork it gets the `id` of the original. The runtime ends the links that it gives.
   */
  workspace?: WorkspaceSource | undefined
  /** How commands are recorded. By default `BELAY_RECORDING`, or else `auto`. */
  recording?: Recording
  /** How long a process on another host, or a frozen one, may be silent before its session is taken over. */
  leaseMs?: number
}

export interface PooledRuntimeOptions extends Pick<RuntimeOptions, 'leaseMs' | 'workspace'> {
  /** The one that the workers use. */
  store: SessionStore
  pool: Pool
}
