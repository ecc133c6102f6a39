import { setTimeout as sleep } from 'node:timers/promises'
import { BelayError, BusyError, type CommandInfo, LINK_DOWN, type SessionInfo } from '../../messages/index.ts'
import { dataDirOf } from '../../process/index.ts'
import { awaitsWorker, type SessionStore } from '../../record/index.ts'
import type { RemoteWorkspace } from '../../remote/index.ts'
import { atMost } from '../../scope/index.ts'
import { type FileSystemRuntime, LocalFileSystemRuntime } from '../../snapshot/index.ts'
import { awaitsCompensation, recordingOf } from '../../undo/index.ts'
import type { AppCommand } from '../../workspace/index.ts'
import { likeShellOf } from '../commands.ts'
import { requestStop } from '../control.ts'
import type { EventHub } from '../follow/hub.ts'
import type { RuntimeOptions } from '../options.ts'
import { agentSource, assemble, type Services } from '../services.ts'
import { type Task, Turns } from '../turns.ts'

export type TurnWorkerOptions<Context> = Omit<RuntimeOptions<Context>, 'pool' | 'store'> & { store: SessionStore }

const RETRY_MS = 100

/** The worker's side of a `Pool`: runs the turns that other nodes have stored, and goes on with those that were cut off. */
export class TurnWorker<Context = unknown> {
  readonly fileSystem: FileSystemRuntime
  readonly #ownsFileSystem: boolean
  readonly #services: Services
  readonly #turns: Turns

  constructor({ agent, store, dataDir, leaseMs, recording, fileSystem, workspace }: TurnWorkerOptions<Context>) {
    this.#ownsFileSystem = !fileSystem
    this.fileSystem = fileSystem ?? new LocalFileSystemRuntime({ root: dataDirOf(dataDir) })
    this.#services = assemble({
      store,
      leaseMs,
      workspace,
      recording: recordingOf(recording),
      fileSystem: this.fileSystem,
      agentFor: agentSource(agent),
      isWorker: true,
    })
    this.#turns = new Turns(this.#services)
  }

  get events(): EventHub {
    return this.#services.hub
  }

  /**
   * Runs the session's next turn, once any earlier lease is released or has expired. Returns `again` if there may be
   * more to do, here or on another worker. Rejects if the store fails, and can then simply be repeated.
   */
  async runNext(sessionId: string): Promise<'idle' | 'again'> {
    for (; !this.#turns.handingOver; await sleep(RETRY_MS)) {
      const next = await this.#next(sessionId)
      if (!next) return 'idle'
      if (next === 'compensating') continue
      const pending = this.#turns.register({
        sessionId,
        messageId: next.messageId,
        runId: next.runId,
        messages: 'turn',
      })
      const refusal: unknown = await this.#turns.start(pending, next.task).then(
        () => undefined,
        (error: unknown) => error,
      )
      pending.end([])
      await pending.result
      await this.#services.leases.released(sessionId)
      if (refusal instanceof BusyError) continue
      // Any other failure has ended the turn.
      if (refusal instanceof BelayError && ['store-failed', 'lease-lost'].includes(refusal.code)) throw refusal
      return (await this.#next(sessionId)) ? 'again' : 'idle'
    }
    return 'again'
  }

  /** Starts a command for an API node, which has no agent, with the environment and the sandbox of the agent's shell. */
  async startCommand(sessionId: string, command: AppCommand): Promise<CommandInfo> {
    const { records, agentFor, undoFor } = this.#services
    const { info } = await records.readWithoutFlush(sessionId)
    return undoFor(info)
      .operations()
      .startCommand(likeShellOf(await agentFor?.(info), command))
  }

  /** Lends an API node the workspace of a session, which may be one that it is about to store. */
  async withWorkspace<T>(info: SessionInfo, work: (workspace: RemoteWorkspace) => Promise<T>): Promise<T> {
    const { workspaces } = this.#services
    const workspace = await (info.workspace ? workspaces.of(info) : workspaces.ask(info))
    if (!workspace) {
      const advice = 'Name one with --workspace, or in the option workspace of startWorker.'
      throw new BelayError(LINK_DOWN.unreachable, `The worker has no workspace for this session. ${advice}`)
    }
    // The new session may be refused, or run elsewhere, and this worker would never hear of it again.
    return work(workspace).finally(() => (info.workspace ? undefined : workspaces.disconnectUnlessUsed(workspace)))
  }

  /** Has the session's run read its record now. */
  async recheck(sessionId: string): Promise<void> {
    await this.#services.leases.of(sessionId)?.flush()
  }

  /** Forces the session's turn, wherever it runs. */
  async forceStop(sessionId: string, reason: string): Promise<void> {
    await requestStop(this.#services.store, sessionId, {
      mode: 'force',
      cause: { source: 'user', reason },
      alreadyStopped: [],
      keepUnsent: true,
    })
    await this.#services.records.read(sessionId)
  }

  /** Hands each turn over as its step ends. A step that takes longer than `patienceMs` is cut off, and handed over too. */
  async close(patienceMs: number): Promise<void> {
    this.#turns.handingOver = true
    await atMost(patienceMs, this.#services.leases.released())
    this.#services.closing.stop('force', { source: 'shutdown' })
    await this.#turns.close()
    await this.#services.workspaces.close()
    if (this.#ownsFileSystem) await this.fileSystem.close?.()
  }

  async #next(
    sessionId: string,
  ): Promise<{ runId: string; messageId: string; task: Task } | 'compensating' | undefined> {
    if (!(await this.#services.store.get(sessionId))) return undefined
    const record = await this.#services.records.read(sessionId)
    // Reading runs an undo's compensations, unless another process has the session at that moment.
    if (awaitsCompensation(record)) return 'compensating'
    const { turn, waiting } = record
    const prompt = waiting.find(({ id, state }) => (turn?.pooled ? id === turn.messageId : state !== 'unsent'))
    if (prompt) return { runId: prompt.runId, messageId: prompt.id, task: { type: 'queued', input: prompt.input } }
    // A turn that is being stopped may yet be followed by a prompt that came after the stop.
    if (!turn?.pooled || (!awaitsWorker(record) && !record.lease)) return undefined
    return {
      runId: turn.runId,
      messageId: turn.messageId,
      task: { type: turn.pooled.task === 'compact' ? 'compact' : 'resume' },
    }
  }
}
