import { resolve } from 'node:path'
import type { Call } from '../executor/index.ts'
import {
  addUsage,
  type CallSummary,
  changedMessage,
  type Emit,
  type Message,
  NO_USAGE,
  newId,
  type RunEvent,
  type Usage,
} from '../messages/index.ts'
import { Guard } from '../permissions/index.ts'
import { Scope, ScopeKey } from '../scope/index.ts'
import { Broadcast } from './broadcast.ts'
import { Feed } from './feed.ts'
import type { RunOptions, Settings } from './options.ts'
import { OWNERSHIP } from './ownership.ts'

const TURN = new ScopeKey<Turn>()

/** The call that is running, on its scope. */
export const CALL = new ScopeKey<Call>()

/** A sub-agent gives up on its tools before its parent would give up on it. */
const CHILD_GRACE = 0.9

/** The state of one run. Its messages change only through `emit`, so readers can rebuild them exactly. */
export class Turn {
  readonly runId = newId('run')
  readonly settings: Settings<unknown>
  readonly scope: Scope
  /** The run that this one is a sub-agent of. */
  readonly parent: Turn | undefined
  readonly depth: number
  readonly context: unknown
  readonly worktree: string
  readonly sessionId: string | undefined
  readonly guard: Guard | undefined
  readonly feed = new Feed()
  readonly abandoned: CallSummary[] = []
  messages: Message[] = []
  usage: Usage = { ...NO_USAGE }
  readonly #forward: ((event: RunEvent) => void) | undefined

  constructor(settings: Settings<unknown>, options: RunOptions, within: Scope | undefined) {
    const parent = TURN.get(within)
    const graceMs = Math.min(settings.graceMs, within ? within.graceMs * CHILD_GRACE : Number.POSITIVE_INFINITY)
    const scope = new Scope({ parent: within, signal: options.signal, graceMs })
    this.settings = settings
    this.scope = scope
    this.parent = parent
    this.depth = parent ? parent.depth + 1 : 0
    this.context = options.context ?? parent?.context
    this.worktree = resolve(options.worktree ?? parent?.worktree ?? '.')
    this.sessionId = parent ? parent.sessionId : options.sessionId
    this.guard = parent?.guard ?? (settings.permissions && new Guard(settings.permissions, scope, this.root.emit))
    this.#forward = parent ? parent.#asUpdates(CALL.get(within)) : this.#toPorts()
    TURN.set(scope, this)
    if (!parent) OWNERSHIP.set(scope, { runId: this.runId, run: scope, owner: scope })
  }

  get root(): Turn {
    return this.parent?.root ?? this
  }

  readonly emit: Emit = (body) => {
    const event: RunEvent = { ...body, runId: this.runId }
    const changed = changedMessage(this.messages, event)
    if (changed) {
      const index = this.messages.findLastIndex(({ id }) => id === changed.id)
      this.messages[index < 0 ? this.messages.length : index] = changed
    }
    this.feed.push(event)
    this.#forward?.(event)
  }

  addUsage(usage: Usage): void {
    this.usage = addUsage(this.usage, usage)
    this.parent?.addUsage(usage)
  }

  addAbandoned(call: CallSummary): void {
    this.abandoned.push(call)
    this.parent?.addAbandoned(call)
  }

  #toPorts(): ((event: RunEvent) => void) | undefined {
    const broadcast = this.settings.ports && new Broadcast(this.settings.ports, this.sessionId ?? this.runId)
    return broadcast && ((event) => broadcast.send(event))
  }

  #asUpdates(call: Call | undefined): ((event: RunEvent) => void) | undefined {
    // A run that a hook started belongs to no call of this turn.
    if (!call || TURN.get(call.scope) !== this) return undefined
    const { messageId, partId, callId, name } = call
    return (progress) => this.emit({ type: 'tool-update', messageId, partId, callId, name, progress, subAgent: true })
  }
}
