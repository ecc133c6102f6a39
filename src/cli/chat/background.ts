import type { CommandInfo } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { oneLine } from '../render/words.ts'
import { style } from '../terminal/index.ts'

const SHOWN_RUNNING = 3

/** Keeps track of the background commands that run in the conversation's session. */
export class Background {
  running: CommandInfo[] = []
  readonly #changed: () => void
  #session: Session | undefined
  #watching = new AbortController()

  constructor(changed: () => void) {
    this.#changed = changed
  }

  /** Rejects if the commands can no longer be seen, as when the link to a workspace is lost. */
  async watch(session: Session | undefined): Promise<void> {
    this.#watching.abort()
    this.#watching = new AbortController()
    const { signal } = this.#watching
    if (session !== this.#session) this.#set([])
    this.#session = session
    try {
      for await (const commands of session?.watchCommands({ signal }) ?? []) if (!signal.aborted) this.#set(commands)
    } finally {
      if (!signal.aborted) this.#set([])
    }
  }

  /** The rows above the input. */
  lines(): string[] {
    const [first, ...others] = this.running
    if (!first) return []
    const more = this.running.length - SHOWN_RUNNING
    const advice = `/commands stop ${others.length > 0 ? 'ID ends one' : `${first.id} ends it`}`
    return [
      ...this.running
        .slice(-SHOWN_RUNNING)
        .map(({ id, command }) => `${style('green', '●')} ${style('dim', `${id} is running:`)} ${oneLine(command)}`),
      style('dim', `  ${more > 0 ? `… and ${more} more; ` : ''}${advice}`),
    ]
  }

  #set(commands: readonly CommandInfo[]): void {
    this.running = commands.filter(({ running }) => running)
    this.#changed()
  }
}
