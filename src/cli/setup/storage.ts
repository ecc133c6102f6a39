import type { ClusterOptions } from '../../integrations/temporal/index.ts'
import { dataDirOf } from '../../session/index.ts'
import { LocalFileSystemRuntime } from '../../snapshot/index.ts'
import { PostgresStore } from '../../store/postgres/index.ts'
import type { ClusterFlags } from '../commands/cluster/flags.ts'
import { beforeExit, UsageError } from '../exit.ts'
import type { AgentFlags, SessionFlags } from './flags.ts'

/** The store that `--database-url` names, if any. Its connections end with the process. */
export function storeOf(flags: SessionFlags): PostgresStore | undefined {
  const url = urlOf(flags)
  return url ? new PostgresStore(url) : undefined
}

/** Snapshots with the patterns that undo skips and covers, if there are any. It is closed as the command exits. */
export function fileSystemOf(flags: AgentFlags): LocalFileSystemRuntime | undefined {
  const { undoSkip: skip, undoCover: cover } = flags.configuredUndo ?? flags
  if (!skip && !cover) return undefined
  const fileSystem = new LocalFileSystemRuntime({ root: dataDirOf(flags.dataDir), ignored: { skip, cover } })
  beforeExit(() => fileSystem.close())
  return fileSystem
}

export function clusterOf(flags: ClusterFlags): ClusterOptions {
  const { temporal: address, namespace, taskQueue, hostName, leaseMs } = flags
  // No session of a workspace has a home, so no node needs a queue of its own.
  const sharedStorage = flags.sharedStorage || flags.workspace !== undefined || flags.workspaceOnWorkers
  const url = urlOf(flags)
  if (address === undefined) throw new UsageError('Name the Temporal server, as in --temporal localhost:7233.')
  if (!url) throw new UsageError('--temporal needs Postgres. Give --database-url, or set BELAY_DATABASE_URL.')
  return { store: new PostgresStore(url), address, namespace, taskQueue, hostName, sharedStorage, leaseMs }
}

// Callers treat an empty variable as not set.
const urlOf = ({ databaseUrl }: SessionFlags): string | undefined => databaseUrl?.trim()
