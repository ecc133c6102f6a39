import { hostname } from 'node:os'
import type { Change, SessionRecord } from '../../agent/index.ts'
import type { ClusterOptions } from '../../integrations/temporal/index.ts'
import { BelayError } from '../../messages/index.ts'
import { PostgresStore } from '../../store/index.ts'
import type { ClusterFlags } from '../commands/cluster-flags.ts'
import { UsageError } from '../exit.ts'
import type { SessionFlags } from './flags.ts'

/**
 * For a command that works on this machine's files. Another host's folder may have a namesake here, so its session
 * can be read and stopped, but not taken: every turn and undo begins by taking the lease.
 */
class ThisHostsStore extends PostgresStore {
  override update(
    sessionId: string,
    change: (record: SessionRecord, now: number) => Change | undefined,
  ): Promise<SessionRecord> {
    return super.update(sessionId, (record, now) => {
      const { epoch, turn, lease, info } = record
      const next = change(record, now)
      // One that has a turn or a lease is being cleared up, as after a stop with no worker.
      const takesIdle = next && next.record.epoch > epoch && !turn && !lease
      if (!takesIdle || !info.worktree || !info.home || info.home === thisHost()) return next
      const advice = `Run this there, or use belay serve --temporal. If this is that host, set BELAY_HOST_NAME=${info.home}.`
      throw new BelayError('worktree-missing', `This session's files are on ${info.home}, not ${thisHost()}. ${advice}`)
    })
  }
}

/** The store that `--database-url` names, if any. Its connections end with the process. */
export function storeOf(flags: SessionFlags): PostgresStore | undefined {
  const url = urlOf(flags)
  return url ? new ThisHostsStore(url) : undefined
}

export function clusterOf(flags: ClusterFlags): ClusterOptions {
  const { temporal: address, namespace, taskQueue, hostName = thisHost(), sharedStorage, leaseMs } = flags
  const url = urlOf(flags)
  if (address === undefined) throw new UsageError('Name the Temporal server, as in --temporal localhost:7233.')
  if (!url) throw new UsageError('--temporal needs Postgres. Give --database-url, or set BELAY_DATABASE_URL.')
  return { store: new PostgresStore(url), address, namespace, taskQueue, hostName, sharedStorage, leaseMs }
}

// An empty variable is one that is not set.
const urlOf = ({ databaseUrl }: SessionFlags): string | undefined => databaseUrl?.trim()
const thisHost = (): string => process.env.BELAY_HOST_NAME?.trim() || hostname()
