import { setTimeout as sleep } from 'node:timers/promises'
import { Connection, WorkflowClient } from '@temporalio/client'
import type { CommandInfo, SessionInfo } from '../../messages/index.ts'
import type { RemoteWorkspace } from '../../remote/index.ts'
import type { Pool } from '../../session/index.ts'
import type { FileSystemRuntime } from '../../snapshot/index.ts'
import type { Relay } from '../../store/postgres/index.ts'
import type { AppCommand } from '../../workspace/index.ts'
import { remoteFileSystem, type Send, sender } from './files.ts'
import { type Cluster, temporalFailed } from './options.ts'
import { relayedWorkspace } from './workspace.ts'

const CALL_MS = 5_000

/** Lets the store's notification arrive first, because a nudge makes work for the worker that should be stopping. */
const NUDGE_DELAY_MS = 50

/** How long a task waits before it is retried, if the worker that took it has frozen. */
const workflowTaskTimeout = '4s'

/** The API node's side: a workflow for each busy session, on the queue of its home. */
export class TemporalPool implements Pool {
  readonly home: string | undefined
  readonly #cluster: Cluster
  readonly #relay: Relay
  readonly #connection: Connection
  readonly #client: WorkflowClient
  readonly #nudges = new Set<Promise<unknown>>()

  static async connect(cluster: Cluster): Promise<TemporalPool> {
    const pool = new TemporalPool(cluster, await cluster.store.relay())
    const { namespace } = cluster
    try {
      await pool.#call(() => pool.#connection.workflowService.describeNamespace({ namespace }))
    } catch (error) {
      await pool.close()
      throw error
    }
    return pool
  }

  private constructor(cluster: Cluster, relay: Relay) {
    this.home = cluster.home
    this.#cluster = cluster
    this.#relay = relay
    this.#connection = Connection.lazy(cluster.connection)
    this.#client = new WorkflowClient({ connection: this.#connection, namespace: cluster.namespace })
  }

  async wake({ id, home }: SessionInfo): Promise<void> {
    const options = { workflowId: id, taskQueue: this.#cluster.queueOf(home), workflowTaskTimeout } as const
    await this.#call(() => this.#client.signalWithStart('belaySession', { ...options, args: [id], signal: 'wake' }))
  }

  nudge({ id }: SessionInfo): void {
    const nudging = sleep(NUDGE_DELAY_MS)
      .then(() => this.#call(() => this.#client.getHandle(id).signal('nudge')))
      // The workflow may have ended, and the stop is on record in any case.
      .catch(() => {})
      .finally(() => this.#nudges.delete(nudging))
    this.#nudges.add(nudging)
  }

  fileSystemFor(info: SessionInfo): FileSystemRuntime {
    return remoteFileSystem(this.#senderFor(info))
  }

  startCommand(info: SessionInfo, command: AppCommand): Promise<CommandInfo> {
    return this.#senderFor(info)({ type: 'startCommand', sessionId: info.id, command }) as Promise<CommandInfo>
  }

  /** The session's remote workspace, as the workers reach it. */
  workspaceFor(info: SessionInfo): RemoteWorkspace {
    const send = this.#senderFor(info)
    return relayedWorkspace(info, (latest, request) => send({ type: 'workspace', info: latest, request }))
  }

  async close(): Promise<void> {
    await Promise.all(this.#nudges)
    await this.#connection.close()
  }

  #senderFor({ home }: SessionInfo): Send {
    const options = {
      taskQueue: this.#cluster.queueOf(home),
      workflowTaskTimeout,
      workflowExecutionTimeout: '1 hour',
    } as const
    return sender(this.#relay, home, async (jobId) => {
      const start = () => this.#client.start('belayFiles', { ...options, workflowId: jobId, args: [jobId] })
      const handle = await this.#call(start)
      return {
        done: handle.result().catch((error: unknown) => Promise.reject(temporalFailed(this.#cluster, error))),
        giveUp: () => void this.#call(() => handle.terminate('No worker answered.')).catch(() => {}),
      }
    })
  }

  async #call<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await this.#connection.withDeadline(Date.now() + CALL_MS, call)
    } catch (error) {
      throw temporalFailed(this.#cluster, error)
    }
  }
}
