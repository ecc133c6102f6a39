import { resolve } from 'node:path'
import {
  type CallSummary,
  changedMessage,
  type Emit,
  type EventBody,
  type Message,
  NO_USAGE,
  newId,
  type RunEvent,
  type Usage,
} from '../messages/index.ts'
import type { Scope } from '../scope/index.ts'
import { Broadcast } from './broadcast.ts'
import { Feed } from './feed.ts'
import type { RunOptions, Settings } from './options.ts'

/** The state of one run. Its messages change only through `emit`, so readers can rebuild them exactly. */
export class Turn {
  readonly runId = newId('run')
  readonly settings: Settings<unknown>
  readonly scope: Scope
  readonly context: unknown
  readonly worktree: string
  readonly sessionId: string | undefined
  readonly feed = new Feed()
  readonly abandoned: CallSummary[] = []
  messages: Message[] = []
  usage: Usage = { ...NO_USAGE }
  readonly #broadcast: Broadcast | undefined

  constructor(settings: Settings<unknown>, scope: Scope, { context, worktree = '.', sessionId }: RunOptions) {
    this.settings = settings
    this.scope = scope
    this.context = context
    this.worktree = resolve(worktree)
    this.sessionId = sessionId
    this.#broadcast = settings.ports && new Broadcast(settings.ports, sessionId ?? this.runId)
  }

  readonly emit: Emit = (body: EventBody): void => {
    const event: RunEvent = { ...body, runId: this.runId }
    const changed = changedMessage(this.messages, event)
    if (changed) {
      const index = this.messages.findLastIndex(({ id }) => id === changed.id)
      this.messages[index < 0 ? this.messages.length : index] = changed
    }
    this.feed.push(event)
    this.#broadcast?.send(event)
  }
}
