import type {
  AgentContext,
  ContentBlock,
  PermissionOption,
  RequestPermissionRequest,
  SessionUpdate,
  StopReason,
} from '@agentclientprotocol/sdk'
import type { Run, RunResult } from '../../agent/index.ts'
import { BusyError, messageOf, type PermissionReply, partsOf, splitAt, WAITS_FOR_CLIENT } from '../../messages/index.ts'
import type { Ask, PermissionRequest } from '../../permissions/index.ts'
import type { Session } from '../../session/index.ts'
import type { Workspace } from '../../workspace/index.ts'
import { describeCall, previewOf } from './calls.ts'
import { toInputPart } from './content.ts'
import { settleRefusal } from './refusal.ts'
import { noteUpdate, replay, Updates } from './updates.ts'

const OPTIONS: (PermissionOption & { optionId: PermissionReply })[] = [
  { optionId: 'allow', kind: 'allow_once', name: 'Allow' },
  { optionId: 'always', kind: 'allow_always', name: 'Always allow in this session' },
  { optionId: 'deny', kind: 'reject_once', name: 'Reject' },
]

/** A session that an editor has open. */
export class EditorSession {
  readonly session: Session
  readonly #worktree: string
  readonly #client: AgentContext
  /** Absent where the files are on this machine. */
  readonly #workspace: Workspace | undefined
  /** The prompt in progress. Its run is missing until the prompt is stored. */
  #turn: { cancelled: boolean; run?: Run } | undefined
  /** The questions that wait, by request id. Each is asked once the editor has been sent every earlier event. */
  readonly #questions = new Map<string, (toolCallId: string) => void>()

  constructor(session: Session, worktree: string, client: AgentContext, workspace?: Workspace) {
    this.session = session
    this.#worktree = worktree
    this.#client = client
    this.#workspace = workspace
  }

  readonly ask: Ask = (request, signal) =>
    new Promise((resolve, reject) => {
      const fail = (cause: unknown): void =>
        reject(new Error(`The editor could not ask for approval: ${messageOf(cause)}`, { cause }))
      this.#questions.set(request.requestId, (id) => this.#askEditor(id, request, signal).then(resolve, fail))
    })

  /** Resolves once nothing of the turn is left running, and every update has been sent. */
  async prompt(blocks: ContentBlock[], signal: AbortSignal): Promise<StopReason> {
    if (this.#turn) throw new BusyError(this.session.id)
    const turn: { cancelled: boolean; run?: Run } = { cancelled: false }
    this.#turn = turn
    try {
      turn.run = await this.session.prompt(blocks.map(toInputPart), { signal, messages: 'turn' })
      if (turn.cancelled) this.cancel()
      await this.#relay(turn.run)
      const result = await turn.run.result
      if (result.status === 'waiting') await this.#send([noteUpdate(WAITS_FOR_CLIENT)])
      const reason = turn.cancelled ? 'cancelled' : stopReasonOf(result)
      if (reason !== 'refusal') return reason
      const { stopReason, note } = await settleRefusal(this.session, turn.run.messageId, result.messages)
      await this.#send([noteUpdate(note)])
      return stopReason
    } finally {
      // Where the editor could not be written to, the run is still going.
      await turn.run?.[Symbol.asyncDispose]()
      this.#turn = undefined
      this.#questions.clear()
    }
  }

  /** Forces the stop, because an editor has one Stop button and no second press to escalate with. */
  cancel(): void {
    if (!this.#turn) return
    this.#turn.cancelled = true
    this.#turn.run?.stop('force')
  }

  async close(): Promise<void> {
    this.cancel()
    await this.#turn?.run?.result
  }

  /** Shows the conversation, without what has been undone. */
  async replay(): Promise<void> {
    const [{ revert }, all] = await Promise.all([this.session.info(), this.session.messages()])
    await this.#send(replay(revert && revert.only !== 'files' ? splitAt(all, revert).kept : all, this.#worktree))
  }

  async #relay(run: Run): Promise<void> {
    const updates = new Updates(this.#worktree)
    for await (const event of run) {
      await this.#send(updates.push(event))
      if (event.type === 'permission-asked') this.#questions.get(event.requestId)?.(updates.idOf(event.callId))
    }
  }

  async #send(updates: SessionUpdate[]): Promise<void> {
    for (const update of updates) await this.#client.notify('session/update', { sessionId: this.session.id, update })
  }

  async #askEditor(toolCallId: string, request: PermissionRequest, signal: AbortSignal): Promise<PermissionReply> {
    // The editor would look for a far path on its own disk.
    const shownIn = this.#workspace ? this.#worktree : request.worktree
    const call = describeCall(toolCallId, request.name, request.args, shownIn)
    const toolCall = { ...call, content: await previewOf(request, this.#workspace, shownIn) }
    signal.throwIfAborted()
    const question: RequestPermissionRequest = { sessionId: this.session.id, toolCall, options: OPTIONS }
    const { outcome } = await this.#client.request('session/request_permission', question, {
      cancellationSignal: signal,
      stopWaitingOnCancel: true,
    })
    if (outcome.outcome === 'selected') {
      return OPTIONS.find(({ optionId }) => optionId === outcome.optionId)?.optionId ?? 'deny'
    }
    this.cancel()
    return 'deny'
  }
}

function stopReasonOf({ status, error, cause, messages }: RunResult): StopReason {
  if (error) throw error
  if (cause && cause.source !== 'stop-when') return 'cancelled'
  if (status === 'max-steps') return 'max_turn_requests'
  const reason = messages.slice(-1).flatMap((message) => partsOf(message, 'step-finish'))[0]?.reason
  if (reason === 'length') return 'max_tokens'
  return reason === 'content-filter' ? 'refusal' : 'end_turn'
}
