import type { ClusterOptions } from '../../integrations/temporal/index.ts'
import { PostgresStore } from '../../store/index.ts'
import type { ClusterFlags } from '../commands/cluster-flags.ts'
import { UsageError } from '../exit.ts'
import type { SessionFlags } from './flags.ts'

/** The store that `--database-url` names, if any. Its connections end with the process. */
export function storeOf({ databaseUrl }: SessionFlags): PostgresStore | undefined {
  // An empty variable is one that is not set.
  return databaseUrl?.trim() ? new PostgresStore(databaseUrl.trim()) : undefined
}

export function clusterOf(flags: ClusterFlags): ClusterOptions {
  const { temporal: address, namespace, taskQueue, hostName, sharedStorage, leaseMs } = flags
  const store = storeOf(flags)
  if (address === undefined) throw new UsageError('Name the Temporal server, as in --temporal localhost:7233.')
  if (!store) throw new UsageError('--temporal needs Postgres. Give --database-url, or set BELAY_DATABASE_URL.')
  return { store, address, namespace, taskQueue, hostName, sharedStorage, leaseMs }
}
