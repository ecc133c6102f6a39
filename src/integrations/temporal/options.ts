import { BelayError, messageOf } from '../../messages/index.ts'
import { MAX_TIMER_MS } from '../../scope/index.ts'
import { type EventHub, type RuntimeOptions, thisHost } from '../../session/index.ts'
import { PostgresStore } from '../../store/postgres/index.ts'

export interface ClusterOptions extends Pick<RuntimeOptions, 'leaseMs'> {
  /** On the same database for every node. It is yours to close. */
  store: PostgresStore
  /** The address of the Temporal server, as `host:port`. */
  address: string
  /** `default` by default. */
  namespace?: string
  /** The queue that all workers share, `belay` by default. A host's own is this, `@` and its name. */
  taskQueue?: string
  /** Nodes with the same name have the same folders. By default `BELAY_HOST_NAME`, or else the machine's name. */
  hostName?: string
  /** Every node has the worktrees and the data folder at the same paths, so sessions need no home. */
  sharedStorage?: boolean
  apiKey?: string
  tls?: boolean | { serverRootCACertificate?: Uint8Array; clientCertPair?: { crt: Uint8Array; key: Uint8Array } }
}

export interface NodeOptions extends ClusterOptions {
  /**
   * The workers' own `workspace`, to reach the files through a link of this node. With `'workers'`, all new sessions are
   * remote, and this node reaches their files through the workers, so it needs no key to the workspaces.
   */
  workspace?: RuntimeOptions['workspace'] | 'workers'
}

export interface WorkerOptions<Context = unknown> extends ClusterOptions, Omit<RuntimeOptions<Context>, 'store'> {
  /** The most turns at once from each of its queues. 100 by default. */
  concurrency?: number
  /** How long a step may go on after `close()` before it is cut off. 25 s by default. */
  patienceMs?: number
}

type WorkerLimits = Required<Pick<WorkerOptions, 'concurrency' | 'patienceMs'>>

export interface ClusterWorker extends AsyncDisposable {
  /** What happens in this worker, for all sessions. */
  readonly events: EventHub
  readonly taskQueues: readonly string[]
  /** Resolves once it has closed, and rejects if it fails. */
  readonly closed: Promise<void>
  /** Takes no more turns, and hands each of its own over as its step ends. */
  close(): Promise<void>
}

/** The options, checked and with their defaults. */
export interface Cluster {
  store: PostgresStore
  connection: Pick<ClusterOptions, 'address' | 'apiKey' | 'tls'>
  namespace: string
  home: string | undefined
  /** The shared queue, and then this host's own if it has one. */
  taskQueues: string[]
  queueOf(home: string | undefined): string
}

export function resolveCluster(options: ClusterOptions): Cluster {
  const { store, address, apiKey, tls, namespace = 'default', taskQueue = 'belay', hostName = thisHost() } = options
  if (!(store instanceof PostgresStore)) {
    throw new BelayError('invalid-option', 'A cluster needs a PostgresStore, from belay-agent/postgres, as its store.')
  }
  const parts = typeof address === 'string' && /^(?:\[[\da-f:]+\]|[\w.-]+)(?::([1-9]\d*))?$/i.exec(address)
  if (!parts || Number(parts[1]) > 65_535) {
    throw new BelayError('invalid-option', "Give Temporal's address as host:port, such as localhost:7233.")
  }
  for (const [name, value] of Object.entries({ namespace, taskQueue, hostName })) {
    if (typeof value !== 'string' || !/^[^\p{C}\s]{1,255}$/u.test(value)) {
      throw new BelayError('invalid-option', `${name} must be 1 to 255 printable characters, without spaces.`)
    }
  }
  if (options.leaseMs !== undefined) checkRange('leaseMs', options.leaseMs, 1)
  const home = options.sharedStorage ? undefined : hostName
  const queueOf: Cluster['queueOf'] = (host) => (host === undefined ? taskQueue : `${taskQueue}@${host}`)
  const taskQueues = [...new Set([undefined, home].map(queueOf))]
  return { store, connection: { address, apiKey, tls }, namespace, home, taskQueues, queueOf }
}

export function limitsOf({ concurrency = 100, patienceMs = 25_000 }: Partial<WorkerLimits>): WorkerLimits {
  checkRange('concurrency', concurrency, 1)
  checkRange('patienceMs', patienceMs, 0)
  return { concurrency, patienceMs }
}

function checkRange(name: string, value: number, least: number): void {
  if (Number.isInteger(value) && value >= least && value <= MAX_TIMER_MS) return
  throw new BelayError(
    'invalid-option',
    `${name} must be a whole number from ${least} to ${MAX_TIMER_MS}, not ${value}.`,
  )
}

export function temporalFailed({ connection, namespace }: Cluster, cause: unknown): BelayError {
  const detail = messageOf((cause as Error).cause ?? cause)
  // gRPC's own words are about the last of its retries, such as "after 0.001s, waiting for metadata filters".
  const why = detail.includes('DEADLINE_EXCEEDED') ? 'it did not answer in time' : detail
  const advice = `Check that it is running and has the namespace ${namespace}. To try one: temporal server start-dev`
  return new BelayError('temporal-failed', `Cannot use Temporal at ${connection.address} (${why}). ${advice}`, {
    cause,
  })
}
