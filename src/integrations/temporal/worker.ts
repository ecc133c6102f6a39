import {
  bundleWorkflowCode,
  DefaultLogger,
  IllegalStateError,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  Worker,
} from '@temporalio/worker'
import { packageFile } from '../../process/index.ts'
import { closeOnSigterm, TurnWorker } from '../../session/index.ts'
import { activitiesOf, HEARTBEAT_MS } from './activities.ts'
import { type Cluster, type ClusterWorker, limitsOf, temporalFailed, type WorkerOptions } from './options.ts'

/** Polls are few, because each open poll of a frozen worker takes a task and holds it until it times out. */
const POLLS = 2

export async function runWorker<Context>(cluster: Cluster, options: WorkerOptions<Context>): Promise<ClusterWorker> {
  const { concurrency, patienceMs } = limitsOf(options)
  const workflowsPath = packageFile('#temporal-workflows')
  const turns = new TurnWorker(options)
  const activities = activitiesOf(turns, await cluster.store.relay())
  const { taskQueues } = cluster
  const fail = (error: unknown): Promise<never> => Promise.reject(temporalFailed(cluster, error))

  installRuntime()
  const connection = await NativeConnection.connect(cluster.connection).catch(fail)
  const workers: Worker[] = []
  try {
    const workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: Runtime.instance().logger })
    for (const taskQueue of taskQueues) {
      const creating = Worker.create({
        connection,
        namespace: cluster.namespace,
        taskQueue,
        workflowBundle,
        activities,
        maxConcurrentActivityTaskExecutions: concurrency,
        maxConcurrentActivityTaskPolls: Math.min(POLLS, concurrency),
        maxConcurrentWorkflowTaskPolls: 2 * POLLS,
        nonStickyToStickyPollRatio: 0.5,
        maxCachedWorkflows: Math.max(2 * concurrency, 50),
        // How long a workflow waits for the worker that has it cached, which may have died.
        stickyQueueScheduleToStartTimeout: '1s',
        maxHeartbeatThrottleInterval: HEARTBEAT_MS,
      })
      workers.push(await creating.catch(fail))
    }
  } catch (error) {
    // Temporal's worker releases its connection only after it has run, so run each one briefly.
    await Promise.allSettled(workers.map((worker) => worker.runUntil(async () => {})))
    await connection.close()
    throw error
  }

  const running = workers.map((worker) => worker.run())
  let closing: Promise<void> | undefined
  const close = (): Promise<void> => (closing ??= shutDown())
  const forgetSigterm = closeOnSigterm(close)
  async function shutDown(): Promise<void> {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown()
    await turns.close(patienceMs)
    await Promise.allSettled(running)
    await connection.close()
    forgetSigterm()
  }
  const closed = Promise.race(running).catch(fail).finally(close)
  return { events: turns.events, taskQueues, closed, close, [Symbol.asyncDispose]: close }
}

/** Temporal's default runtime logs each step, and answers SIGTERM by waiting for whole turns. */
function installRuntime(): void {
  const logging = { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} }
  try {
    Runtime.install({ logger: new DefaultLogger('WARN'), shutdownSignals: [], telemetryOptions: { logging } })
  } catch (error) {
    // The program has one already.
    if (!(error instanceof IllegalStateError)) throw error
  }
}
