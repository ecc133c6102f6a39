import { resolve } from 'node:path'
import type { Call } from '../executor/index.ts'
import {
  addUsage,
  type BelayError,
  BusyError,
  type CallSummary,
  type Emit,
  type EventBody,
  foldEvent,
  type Message,
  NO_USAGE,
  newId,
  type RunEvent,
  type SessionEvent,
  type Usage,
} from '../messages/index.ts'
import { type ModelRequest, type Reply, type ReplyOptions, streamReply } from '../model/index.ts'
import type { Guard } from '../permissions/index.ts'
import { addStarter, OWNERSHIP, Scope, ScopeKey } from '../scope/index.ts'
import { Broadcast } from './broadcast.ts'
import { Feed } from './feed.ts'
import type { Host, RunOptions, Settings } from './options.ts'
import { ANSWER } from './output.ts'
import type { PatchRecorder } from './patches.ts'
import type { Ports } from './ports.ts'
import type { Recorder } from './recorder.ts'
import type { RunTrace, Tracer } from './tracer.ts'

/** Why the loop ended. A stop outranks each of these. */
export type Ending =
  | { status: 'completed' | 'terminated' | 'max-steps' }
  | { status: 'handed-over' }
  | { status: 'stopped'; streamCut: boolean }
  | { status: 'failed'; error: BelayError }

const TURN = new ScopeKey<Turn>()

/** The call that is running, on its scope. */
export const CALL = new ScopeKey<Call>()

/** A sub-agent gives up on its tools before its parent would give up on it. */
const CHILD_GRACE = 0.9

/** The state of one run. Its messages change only through `emit`, so readers can rebuild them exactly. */
export class Turn {
  readonly runId: string
  readonly settings: Settings<unknown>
  readonly scope: Scope
  /** The run that this one is a sub-agent of. */
  readonly parent: Turn | undefined
  /** The parent's call that started it. A run that a hook started has none. */
  readonly call: Call | undefined
  readonly depth: number
  readonly ports: Ports
  readonly host: Host | undefined
  readonly sessionId: string | undefined
  readonly answer: { output?: unknown } = {}
  readonly tracer: Tracer | undefined
  readonly trace: RunTrace | undefined
  readonly feed = new Feed()
  readonly abandoned: CallSummary[] = []
  messageId: string
  context: unknown
  worktree: string
  messages: Message[] = []
  usage: Usage = { ...NO_USAGE }
  recorder: Recorder | undefined
  patches: PatchRecorder | undefined
  guard: Guard | undefined
  /** What went wrong outside the loop. It outranks a stop. */
  failure: BelayError | undefined
  #broadcast: Broadcast | undefined

  constructor(settings: Settings<unknown>, options: RunOptions, within: Scope | undefined) {
    const { host, signal } = options
    const parent = TURN.get(within)
    const graceMs = Math.min(settings.graceMs, within ? within.graceMs * CHILD_GRACE : Number.POSITIVE_INFINITY)
    const scope = new Scope({ parent: within, signal, graceMs })
    this.runId = host?.runId ?? newId('run')
    this.messageId = host?.messageId ?? newId('msg')
    this.settings = settings
    this.scope = scope
    this.parent = parent
    this.depth = parent ? parent.depth + 1 : 0
    this.ports = (!parent && settings.ports) || {}
    this.host = host
    this.context = options.context ?? parent?.context
    this.worktree = resolve(options.worktree ?? parent?.worktree ?? '.')
    const { store, sessionRevert } = this.ports
    this.sessionId = parent
      ? parent.sessionId
      : (options.sessionId ?? sessionRevert?.sessionId ?? (store && newId('ses')))
    const call = CALL.get(within)
    this.call = call && TURN.get(call.scope) === parent ? call : undefined
    this.#broadcast =
      !parent && settings.ports ? new Broadcast(settings.ports, this.sessionId ?? this.runId) : undefined
    this.tracer = settings.tracer ?? parent?.tracer
    this.trace = this.tracer?.startRun({
      ...{ runId: this.runId, sessionId: this.sessionId, name: settings.name, model: settings.model },
      parent: parent && { trace: parent.trace, partId: this.call?.partId },
    })
    TURN.set(scope, this)
    ANSWER.set(scope, this.answer)
    if (!parent) OWNERSHIP.set(scope, { runId: this.runId, run: scope, starters: [], owner: host?.owner ?? scope })
    addStarter(scope)
  }

  get root(): Turn {
    return this.parent?.root ?? this
  }

  readonly emit: Emit = (body) => this.deliver(this.record(body))

  /** The first half of `emit`: changes the messages, here and in the store. */
  record(body: EventBody): RunEvent {
    // Bodies are made for this call, and copying one for each delta shows in a profile.
    const event = body as RunEvent
    event.runId = this.runId
    const changed = foldEvent(this.messages, event)
    this.recorder?.note(event, changed)
    return event
  }

  /** The second half: tells everyone. */
  deliver(event: RunEvent): void {
    this.feed.push(event)
    this.trace?.event(event)
    this.#broadcast?.send(event)
    if (!this.call) return
    const { messageId, partId, callId, name } = this.call
    this.parent?.emit({ type: 'tool-update', messageId, partId, callId, name, progress: event, subAgent: true })
  }

  /** Like `emit`, for what concerns the session and not the run's readers. */
  announce(event: SessionEvent): void {
    const changed = foldEvent(this.messages, event)
    this.recorder?.lease.log(event, changed)
    this.#broadcast?.publish(event)
  }

  /** Ends the run as failed. Running tools get to finish, unless it is `force`. */
  fail(error: BelayError, mode: 'auto' | 'force' = 'auto'): void {
    this.failure ??= error
    // The session's listeners follow another run, and would take this one's finish for that one's.
    if (error instanceof BusyError) this.#broadcast = undefined
    this.scope.stop(mode, { source: 'shutdown', reason: error.message })
  }

  /** Streams one reply of the model, and counts its usage. */
  async ask(
    request: ModelRequest,
    place: Pick<ReplyOptions, 'messages' | 'messageId' | 'scope' | 'emit'>,
  ): Promise<Reply> {
    const { maxRetries, retryDelayMs, stallTimeoutMs } = this.settings
    const send = (): Promise<Reply> => streamReply(request, { ...place, maxRetries, retryDelayMs, stallTimeoutMs })
    const reply = await (this.trace?.modelCall(request, place.messages, send) ?? send())
    this.addUsage(reply.usage)
    return reply
  }

  addUsage(usage: Usage): void {
    this.usage = addUsage(this.usage, usage)
    this.parent?.addUsage(usage)
  }

  addAbandoned(call: CallSummary): void {
    this.abandoned.push(call)
    this.parent?.addAbandoned(call)
  }
}
