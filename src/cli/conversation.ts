import type { Agent, Run } from '../agent/index.ts'
import { type Cause, type Message, newId, type RunEvent, type RunStatus, type StopMode } from '../messages/index.ts'

/** The one place where the terminal starts and stops turns. The history lives in memory. */
export class Conversation {
  readonly id = newId('ses')
  readonly #agent: Agent
  readonly #worktree: string
  readonly #observe: (event: RunEvent) => void
  #history: Message[] = []
  #run: Run | undefined

  /** `observe` is given the events of every turn. */
  constructor(agent: Agent, worktree: string, observe: (event: RunEvent) => void) {
    this.#agent = agent
    this.#worktree = worktree
    this.#observe = observe
  }

  get busy(): boolean {
    return this.#run !== undefined
  }

  /** Runs one turn to its end, handing each event to `watch`. */
  async turn(prompt: string, watch: (event: RunEvent) => void): Promise<RunStatus> {
    const run = this.#agent.run(prompt, { history: this.#history, worktree: this.#worktree, sessionId: this.id })
    this.#run = run
    for await (const event of run) {
      this.#observe(event)
      watch(event)
    }
    const { messages, status } = await run.result
    this.#history = messages
    this.#run = undefined
    return status
  }

  stop(mode: StopMode, cause?: Cause): void {
    this.#run?.stop(mode, cause)
  }
}
