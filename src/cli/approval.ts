import { setImmediate } from 'node:timers/promises'
import type { PermissionReply, RunEvent } from '../messages/index.ts'
import { editsInsideWorktree, type PermissionRequest, type PermissionRule, ruleFor } from '../permissions/index.ts'
import { commandOf, questionAbout } from './render/question.ts'
import type { Terminal } from './terminal/index.ts'

const REPLIES = { yes: 'allow', no: 'deny', always: 'always' } as const
const ANSWERS = ['yes', 'no', 'always'] as const

/** Puts questions to the person at the terminal, one at a time, and remembers `always` from turn to turn. */
export class Approvals {
  readonly #terminal: Terminal
  readonly #rules: readonly PermissionRule[]
  readonly #grants = new Set<string>()
  #breakerOpen = false
  #queue: Promise<unknown> = Promise.resolve()

  constructor(terminal: Terminal, rules: readonly PermissionRule[]) {
    this.#terminal = terminal
    this.#rules = rules
  }

  readonly ask = (request: PermissionRequest, signal: AbortSignal): Promise<PermissionReply> => {
    const reply = this.#queue.then(() => this.#put(request, signal))
    // A failure belongs to its own call, and must not end the queue.
    this.#queue = reply.catch(() => {})
    return reply
  }

  watch({ type }: RunEvent): void {
    if (type === 'run-start' || type === 'breaker-open') this.#breakerOpen = type === 'breaker-open'
  }

  async #put(request: PermissionRequest, signal: AbortSignal): Promise<PermissionReply> {
    // The events that came before the question are shown, and watched, before it.
    await setImmediate()
    const grant = await this.#grantOf(request)
    if (this.#grants.has(grant) && !this.#breakerOpen) return 'allow'
    const { subject, text } = await questionAbout(request)
    const reply = REPLIES[(await this.#terminal.ask(subject, text, ANSWERS, signal)) ?? 'no']
    if (reply === 'always') this.#grants.add(grant)
    return reply
  }

  /** What `always` covers: the tool, unless that would reach another command, past an ask rule or out of the worktree. */
  async #grantOf(request: PermissionRequest): Promise<string> {
    const { name, args, writes } = request
    const command = commandOf(args)
    const exact =
      command !== undefined ||
      (writes && !(await editsInsideWorktree(request))) ||
      (await ruleFor(this.#rules, request)) === 'ask'
    return exact ? JSON.stringify([name, name === 'shell' ? command : args]) : name
  }
}
