import { endCutOffTurn, type Run } from '../agent/index.ts'
import { BelayError, type Cause, type PromptInput, type StopMode, toBelayError } from '../messages/index.ts'
import { isWaiting, type Lease, newTurn } from '../record/index.ts'
import { GAVE_UP, Scope, withinGrace } from '../scope/index.ts'
import { assertNoRevert } from './revert-cleanup.ts'
import type { Services } from './services.ts'
import { Ticket } from './ticket.ts'

/** A prompt, one that has waited in the store, going on without a prompt, or a compaction. */
export type Task = { type: 'prompt' | 'waited'; input: PromptInput } | { type: 'resume' | 'compact' }

/** The turns that this process runs, or is about to. */
export class Turns {
  /** A worker's turns end at their next step, for another to go on with. */
  leaving = false
  readonly #services: Services
  readonly #tickets = new Map<string, Set<Ticket>>()
  /** Each owns a session's background commands, and is kept only while there are some. */
  readonly #owners = new Map<string, Scope>()
  #closing: Promise<void> | undefined

  constructor(services: Services) {
    this.#services = services
  }

  issue(sessionId: string, messageId: string, signal?: AbortSignal, runId?: string): Ticket {
    if (this.#closing) throw new BelayError('runtime-closed', 'The runtime is closed. Create another.')
    const tickets = this.#tickets.get(sessionId) ?? new Set()
    const onEnd = (): unknown => tickets.delete(ticket) && tickets.size === 0 && this.#tickets.delete(sessionId)
    const ticket: Ticket = new Ticket({ sessionId, messageId, signal, runId, onEnd })
    this.#tickets.set(sessionId, tickets.add(ticket))
    return ticket
  }

  of(sessionId: string): Ticket[] {
    return [...(this.#tickets.get(sessionId) ?? [])]
  }

  /** Stops a session's turns now, and returns their ids. */
  halt(sessionId: string, mode: StopMode, cause: Cause): string[] {
    const tickets = this.of(sessionId)
    for (const ticket of tickets) ticket.halt(mode, cause)
    return tickets.map(({ id }) => id)
  }

  /** Resolves once the prompt is stored, while the run goes on. Rejects with `BusyError` if the session is taken. */
  start(ticket: Ticket, task: Task): Promise<void> {
    return new Promise((resolve, reject) => {
      const work = async (lease: Lease, signal: AbortSignal): Promise<void> => {
        const { isWorker } = this.#services
        if ((isWorker || task.type === 'waited') && !(await claim(lease, ticket, isWorker))) return
        if (task.type === 'compact') assertNoRevert(lease.record.info)
        const run = await this.#run(ticket, task, lease, signal, resolve).catch(async (thrown: unknown) => {
          // Others may be waiting for a turn that was claimed, so it gets an end like any other.
          const { code, message } = toBelayError(thrown, 'run-failed')
          await endCutOffTurn(lease, { status: 'failed', error: { code, message } })
          throw thrown
        })
        ticket.become(run)
        const { error } = await run.result
        if (this.#owners.get(ticket.sessionId)?.empty) this.#owners.delete(ticket.sessionId)
        if (error) throw error
      }
      this.#services.occupancy.exclusive(ticket.sessionId, work).then(resolve, reject)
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
    const tickets = [...this.#tickets.values()].flatMap((tickets) => [...tickets])
    for (const ticket of tickets) ticket.halt('force', { source: 'shutdown' })
    await Promise.all(tickets.map(({ result }) => result))
    await this.#services.occupancy.allVacated()
    await Promise.all([...this.#owners.keys()].map((id) => this.endBackgroundCommands(id)))
  }

  async #run(ticket: Ticket, task: Task, lease: Lease, signal: AbortSignal, onAccepted: () => void): Promise<Run> {
    const { store, hub, statuses, agentFor, undoFor } = this.#services
    const { sessionId, id: runId, messageId } = ticket
    const agent = await withinGrace(ticket.scope, agentFor?.(lease.record.info))
    if (agent === GAVE_UP) throw new BelayError('agent-timeout', 'The turn was stopped while its agent function hung.')
    if (!agent) throw new BelayError('invalid-option', 'The agent function must return an Agent.')
    const eventPublishers = [hub, ...(agent.options.ports?.eventPublishers ?? [])]
    const owner = this.#owners.get(sessionId) ?? new Scope()
    this.#owners.set(sessionId, owner)
    const isLeaving = this.#services.isWorker ? (): boolean => this.leaving : undefined
    const host = { lease, runId, messageId, owner, onAccepted, compact: task.type === 'compact', isLeaving }
    return agent
      .with({ ports: { eventPublishers, statusTracker: statuses, store, sessionRevert: undoFor(lease.record.info) } })
      .run('input' in task ? task.input : undefined, { sessionId, signal, host })
  }
}

/** Makes a waiting prompt the turn, or takes up a turn that waits for a worker, unless a stop has come first. */
async function claim(lease: Lease, { id: runId, messageId }: Ticket, isWorker: boolean): Promise<boolean> {
  const { turn } = await lease.flush((record) => {
    const turn = record.turn ?? (isWaiting(record, messageId) ? newTurn(runId, messageId) : undefined)
    if (turn?.runId !== runId) return undefined
    const pooled = isWorker ? ({ task: 'turn', crashes: 0, ...turn.pooled, running: true } as const) : undefined
    return { record: { ...record, turn: { ...turn, pooled } } }
  })
  return turn?.runId === runId
}
