import type { Agent } from '../agent/index.ts'
import type { SessionInfo } from '../messages/index.ts'
import type { SessionStore } from '../record/index.ts'
import type { FileSystemRuntime } from '../snapshot/index.ts'
import type { Recording } from '../undo/index.ts'
import type { Pool } from './pool/port.ts'

export interface RuntimeOptions<Context = unknown, Output = unknown> {
  /** A function is called for each turn, so keys and prompts can differ by user. */
  agent: Agent<Context, Output> | ((info: SessionInfo) => Agent<Context, Output> | Promise<Agent<Context, Output>>)
  /** By default `BELAY_DATA_DIR`, or else `belay` in the XDG data folder. */
  dataDir?: string
  /** By default SQLite, in `dataDir`. One that you pass is yours to close. */
  store?: SessionStore
  /** Where snapshots are kept and files are reached. By default this machine, under `dataDir`. */
  fileSystem?: FileSystemRuntime
  /** How commands are recorded. By default `BELAY_RECORDING`, or else `auto`. */
  recording?: Recording
  /** How long a process on another host, or a frozen one, may be silent before its session is taken over. */
  leaseMs?: number
}

export interface PooledRuntimeOptions extends Pick<RuntimeOptions, 'leaseMs'> {
  /** The one that the workers use. */
  store: SessionStore
  pool: Pool
}
