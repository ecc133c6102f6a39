import { EXIT, exitCodeOf } from './exit.ts'
import { oneLine } from './render/calls.ts'
import { renderTurn } from './render/turn.ts'
import type { Setup } from './setup/index.ts'
import { isSlashCommand, runSlashCommand } from './slash.ts'
import { type Output, style, type Terminal } from './terminal/index.ts'

/** Shows a prompt in the transcript. */
export function printPrompt(output: Output, prompt: string): void {
  output.gap()
  output.print(`${style('cyan', '›')} ${style('bold', prompt.trimEnd().replaceAll('\n', '\n  '))}`)
  output.gap()
}

/** The chat in a terminal. The user can type at any time, and prompts sent during a turn wait for its end. */
export class Chat {
  readonly #terminal: Terminal
  readonly #setup: Setup
  readonly #queue: string[] = []
  #leaving = false
  #wake = () => {}

  constructor(terminal: Terminal, setup: Setup) {
    this.#terminal = terminal
    this.#setup = setup
    terminal.header = () => this.#queue.map((prompt) => style('dim', `queued: ${oneLine(prompt)}`))
    terminal
      .on('submit', (text) => {
        this.#queue.push(text)
        this.#wake()
      })
      .on('escape', () => setup.conversation.stop('auto'))
      .on('interrupt', (again) => this.#interrupt(again))
      .on('end', () => this.#leave())
    setup.shutdown.signal.addEventListener('abort', () => this.#leave())
  }

  async run(): Promise<void> {
    while (!this.#leaving) {
      const line = this.#queue.shift()
      if (line !== undefined) await this.#send(line)
      else await new Promise<void>((resolve) => (this.#wake = resolve))
    }
    const unsent = this.#takeUnsent()
    if (unsent) this.#terminal.screen.print(`${style('dim', 'Not sent:')} ${unsent}`)
  }

  async #send(line: string): Promise<void> {
    const { conversation } = this.#setup
    const { screen: output, draft } = this.#terminal
    printPrompt(output, line)
    if (isSlashCommand(line)) return runSlashCommand(line, { conversation, output, leave: () => this.#leave() })

    const status = await conversation.turn(line, renderTurn(output, 'with-keys'))
    // What was queued counted on this turn's work, so it goes back to the user.
    if (exitCodeOf(status) !== EXIT.done && this.#queue.length > 0) draft.insert(this.#takeUnsent())
  }

  #takeUnsent(): string {
    return [...this.#queue.splice(0), this.#terminal.draft.take()].filter(Boolean).join('\n')
  }

  #interrupt(again: boolean): void {
    const { conversation, shutdown } = this.#setup
    const { screen, draft } = this.#terminal
    if (again) shutdown.begin('SIGINT')
    else if (conversation.busy) conversation.stop('force')
    else screen.print(style('dim', `${draft.submit() ? 'Cleared; Up brings it back. ' : ''}Ctrl+C again exits.`))
  }

  #leave(): void {
    this.#leaving = true
    this.#setup.conversation.stop('force')
    this.#wake()
  }
}
