import { importPeer, type SessionInfo } from '../../messages/index.ts'
import { createPooledRuntime, type Runtime } from '../../session/index.ts'
import {
  type ClusterOptions,
  type ClusterWorker,
  type NodeOptions,
  resolveCluster,
  type WorkerOptions,
} from './options.ts'

export type { ClusterOptions, ClusterWorker, WorkerOptions }

const WORKER_PACKAGES = '@temporalio/worker @temporalio/workflow @temporalio/activity'

/** The shared queue, and then the host's own if it has one, each after its namespace. */
export function queuesOf(options: ClusterOptions): string[] {
  const { namespace, taskQueues } = resolveCluster(options)
  return taskQueues.map((queue) => `${namespace} ${queue}`)
}

/**
 * A runtime for an API node: its sessions are like any others, and workers run their turns.
 *
 * @example
 * const runtime = await connectRuntime({ store: new PostgresStore(url), address: 'localhost:7233' })
 */
export async function connectRuntime(options: NodeOptions): Promise<Runtime> {
  const cluster = resolveCluster(options)
  const { leaseMs } = options
  const { TemporalPool } = await importPeer('Temporal', '@temporalio/client', () => import('./pool.ts'))
  const pool = await TemporalPool.connect(cluster)
  const workspace = options.workspace === 'workers' ? (info: SessionInfo) => pool.workspaceFor(info) : options.workspace
  const runtime = await createPooledRuntime({ store: cluster.store, leaseMs, workspace, pool }).catch(async (error) => {
    await pool.close()
    throw error
  })
  let closing: Promise<void> | undefined
  const close = (): Promise<void> => (closing ??= runtime.close().finally(() => pool.close()))
  return { ...runtime, close, [Symbol.asyncDispose]: close }
}

/**
 * Runs the turns that API nodes hand over, until it is closed. SIGTERM closes it.
 *
 * @example
 * const worker = await startWorker({ agent, store: new PostgresStore(url), address: 'localhost:7233' })
 * await worker.closed
 */
export async function startWorker<Context>(options: WorkerOptions<Context>): Promise<ClusterWorker> {
  const cluster = resolveCluster(options)
  const { runWorker } = await importPeer('A worker', WORKER_PACKAGES, () => import('./worker.ts'))
  return runWorker(cluster, options)
}
