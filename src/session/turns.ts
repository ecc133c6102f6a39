import type { LeasedTurn, Run, StatusTracker } from '../agent/index.ts'
import type { Cause, PromptInput, StopMode } from '../messages/index.ts'
import { BelayError, toBelayError } from '../messages/index.ts'
import type { Lease } from '../record/index.ts'
import { endCutOffTurn, isParked, isWaiting, newTurn, unlessBusy } from '../record/index.ts'
import { addTo, atMost, GAVE_UP, pause, Scope, warn, withinGrace } from '../scope/index.ts'
import { assertNoRevert } from '../undo/index.ts'
import { shareCommands } from './commands.ts'
import { assertNoProgram } from './exec/record.ts'
import { PendingRun, type PendingRunOptions } from './prompts/pending-run.ts'
import type { Services } from './services.ts'

/** What a run is to do. A `queued` prompt is one that is already stored among the session's waiting prompts. */
export type Task = { type: 'prompt' | 'queued'; input: PromptInput } | { type: 'resume' | 'compact' }

/** Taking the lease has made the session busy, and its status is kept in the record, so a run has none to keep. */
const STATUS_UNDER_LEASE: StatusTracker = { get: () => ({ type: 'busy' }), set() {} }

/** How long closing waits for other work under a lease, whose files may be on a disk that does not answer. */
const RELEASE_WAIT_MS = 60_000
const RETRY_MS = 10

/** The turns that this process runs, or is about to. */
export class Turns {
  /** Set on a worker that is shutting down. Its turns end at their next step, for another worker to go on with. */
  handingOver = false
  readonly #services: Services
  readonly #pending = new Map<string, Set<PendingRun>>()
  /** Each scope owns a session's background commands, and is kept only while there are some. */
  readonly #owners = new Map<string, Scope>()
  #closing: Promise<void> | undefined

  constructor(services: Services) {
    this.#services = services
  }

  /** Registers a run that has yet to start, so that a stop of its session reaches it from now on. */
  register(options: PendingRunOptions): PendingRun {
    if (this.#closing) throw new BelayError('runtime-closed', 'The runtime is closed. Create another.')
    const pending = new PendingRun(options, () => forget())
    const forget: () => void = addTo(this.#pending, pending.sessionId, pending)
    return pending
  }

  of(sessionId: string): PendingRun[] {
    return [...(this.#pending.get(sessionId) ?? [])]
  }

  /** Stops a session's runs in this process now, and returns their ids. */
  stopLocalRuns(sessionId: string, mode: StopMode, cause: Cause): string[] {
    const runs = this.of(sessionId)
    for (const run of runs) run.stopWithSession(mode, cause)
    return runs.map(({ id }) => id)
  }

  /**
   * Like `start`, for a caller that tries until the session is free. The record does not show a lease that this runtime is
   * still taking. Without the pause, the caller would retry for ever and leave that attempt no time to finish.
   */
  async startOrPause(pending: PendingRun, task: Task): Promise<void> {
    await this.start(pending, task).catch((error: unknown) => {
      unlessBusy(error)
      return pause(pending.scope, RETRY_MS)
    })
  }

  /** Resolves once the prompt is stored, while the run goes on. Rejects with `BusyError` if the session is taken. */
  start(pending: PendingRun, task: Task): Promise<void> {
    return new Promise((resolve, reject) => {
      const work = async (lease: Lease): Promise<void> => {
        const { isWorker } = this.#services
        if (!isWorker) assertNoProgram(lease.record)
        if ((isWorker || task.type === 'queued' || task.type === 'resume') && !(await claim(lease, pending, isWorker)))
          return
        if (task.type === 'compact') assertNoRevert(lease.record.info)
        const run = await this.#runAgent(pending, task, lease, resolve).catch(async (thrown: unknown) => {
          // The answer that was to resume the turn is refused, and can be given again.
          if (!isWorker && isParked(lease.record)) throw thrown
          // Other processes may be following a turn that was claimed, so it must be ended in the record.
          const { code, message } = toBelayError(thrown, 'run-failed')
          await endCutOffTurn(lease, { status: 'failed', error: { code, message } })
          throw thrown
        })
        pending.become(run)
        const { error } = await run.result
        if (this.#owners.get(pending.sessionId)?.empty) this.#owners.delete(pending.sessionId)
        if (error) throw error
      }
      this.#services.leases
        .hold(pending.sessionId, work, task.type === 'resume' ? 'resume' : 'work')
        .then(resolve, reject)
    })
  }

  async endBackgroundCommands(sessionId: string): Promise<void> {
    const owner = this.#owners.get(sessionId)
    this.#owners.delete(sessionId)
    await owner?.close()
  }

  /** Forces every turn, and resolves once all are stored and nothing of them is left running. */
  close(): Promise<void> {
    this.#closing ??= this.#close()
    return this.#closing
  }

  async #close(): Promise<void> {
    const runs = [...this.#pending.values()].flatMap((runs) => [...runs])
    for (const run of runs) run.stopWithSession('force', { source: 'shutdown' })
    await Promise.all(runs.map(({ result }) => result))
    if ((await atMost(RELEASE_WAIT_MS, this.#services.leases.released())) === GAVE_UP)
      warn(
        'Waiting for an undo or a deletion',
        `it did not end in ${RELEASE_WAIT_MS / 1000} s, and is left to recovery`,
      )
    await Promise.all([...this.#owners.keys()].map((id) => this.endBackgroundCommands(id)))
  }

  async #runAgent(pending: PendingRun, task: Task, lease: Lease, onPromptStored: () => void): Promise<Run> {
    const { store, hub, agentFor, undoFor, workspaces } = this.#services
    const { sessionId, id: runId, messageId, messages, context } = pending
    const agent = await withinGrace(pending.scope, agentFor?.(lease.record.info))
    if (agent === GAVE_UP) throw new BelayError('agent-timeout', 'The turn was stopped while its agent function hung.')
    if (!agent) throw new BelayError('invalid-option', 'The agent function must return an Agent.')
    const furnish = await withinGrace(pending.scope, workspaces.furnishing(lease.record.info))
    if (furnish === GAVE_UP)
      throw new BelayError('agent-timeout', 'The turn was stopped while its workspace function hung.')
    const owner = this.#owners.get(sessionId) ?? new Scope()
    this.#owners.set(sessionId, owner)
    shareCommands(owner, sessionId, undoFor(lease.record.info).tracker)
    const leased: LeasedTurn = {
      ...{ lease, runId, messageId, messages, owner, furnish, onPromptStored },
      task: task.type === 'queued' ? 'prompt' : task.type,
      undo: undoFor(lease.record.info),
      shouldHandOver: () => this.handingOver,
    }
    const eventPublishers = [hub, ...(agent.options.ports?.eventPublishers ?? [])]
    return agent
      .with({ ports: { eventPublishers, statusTracker: STATUS_UNDER_LEASE, store } })
      .run('input' in task ? task.input : undefined, { sessionId, context, leased })
  }
}

/** Makes a waiting prompt the turn, or takes up a turn that waits for a worker. Returns false if a stop came first. */
async function claim(lease: Lease, { id: runId, messageId }: PendingRun, isWorker: boolean): Promise<boolean> {
  const { turn } = await lease.flush((record) => {
    const turn = record.turn ?? (isWaiting(record, messageId) ? newTurn(runId, messageId) : undefined)
    if (turn?.runId !== runId) return undefined
    const pooled = isWorker ? ({ task: 'turn', crashes: 0, ...turn.pooled, running: true } as const) : undefined
    return { record: { ...record, turn: { ...turn, pooled } } }
  })
  return turn?.runId === runId
}
