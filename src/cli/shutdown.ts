import type { Conversation } from './conversation/conversation.ts'
import { EXIT } from './exit.ts'

type Reason = 'SIGINT' | 'SIGTERM' | 'SIGHUP' | 'SIGPIPE'

/** How long a repeated Ctrl+C waits for the run. Exiting at once would orphan a process that ignores SIGTERM. */
const LAST_WAIT_MS = 1_000

/** Turns signals and a closed pipe into a forced stop, so that the command can report and store before it exits. */
export class Shutdown {
  /** Set once the process has been told to end. */
  exitCode: number | undefined
  readonly #controller = new AbortController()
  readonly signal: AbortSignal = this.#controller.signal
  readonly #conversation: Conversation

  constructor(conversation: Conversation) {
    this.#conversation = conversation
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => this.begin(signal))
    for (const stream of [process.stdout, process.stderr]) stream.on('error', () => this.begin('SIGPIPE'))
  }

  begin(reason: Reason): void {
    if (this.exitCode !== undefined && reason === 'SIGINT') setTimeout(() => process.exit(this.exitCode), LAST_WAIT_MS)
    this.exitCode ??= EXIT[reason]
    if (reason === 'SIGINT') this.#conversation.stop('force')
    // The command awaits the same closing, and reports its failure.
    else this.#conversation.current.close().catch(() => {})
    this.#controller.abort()
  }
}
