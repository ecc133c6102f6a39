import { messageOf, textOf } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import type { WhenBusy } from '../conversation.ts'
import { howToFinish, pendingUndo } from '../history/advice.ts'
import { historyOf } from '../history/turns.ts'
import { oneLine } from '../render/calls.ts'
import { notSent, printPrompt } from '../render/prompts.ts'
import { BREAKER_IS_OPEN, readForRecap, recap } from '../render/recap.ts'
import { renderTurn, type TurnEvent } from '../render/turn.ts'
import { fileName } from '../render/words.ts'
import type { Setup } from '../setup/index.ts'
import { clean, style, type Terminal } from '../terminal/index.ts'
import { isSlashCommand, runSlashCommand } from './slash.ts'

const LABELS = { queue: 'queued', steer: 'steering' } as const

/** The chat in a terminal. The user can type at any time, and prompts sent during a turn wait in the session. */
export class Chat {
  readonly #terminal: Terminal
  readonly #setup: Setup
  #render: (event: TurnEvent) => void = () => {}
  #leave = (): void => {}
  /** Withdraws a command's question, once the user does anything but answer it. */
  #question = new AbortController()

  constructor(terminal: Terminal, setup: Setup) {
    this.#terminal = terminal
    this.#setup = setup
  }

  async run(): Promise<void> {
    const { conversation, shutdown } = this.#setup
    const terminal = this.#terminal
    const left = new Promise<void>((resolve) => (this.#leave = resolve))
    shutdown.signal.addEventListener('abort', this.#leave)
    conversation.on('event', (event) => this.#show(event)).on('unsent', (prompts) => this.#handBack(prompts))
    if (conversation.session) await this.#recap(conversation.session)

    terminal.header = () =>
      [...conversation.waiting.values()].map(({ text, whenBusy }) =>
        style('dim', `${LABELS[whenBusy]}: ${oneLine(text)}`),
      )
    terminal
      .listen()
      .on('submit', (text) => this.#enter(text, 'queue'))
      .on('steer', (text) => this.#enter(text, 'steer'))
      .on('escape', () => conversation.stop('auto'))
      .on('interrupt', (again) => this.#interrupt(again))
      .on('end', this.#leave)
      .screen.refresh()
    for (const key of ['submit', 'steer', 'escape', 'interrupt', 'end'] as const) {
      terminal.prependListener(key, () => this.#question.abort())
    }

    if (!shutdown.signal.aborted) await left
    await conversation.close()
    const unsent = [...[...conversation.waiting.values()].map(({ text }) => text), terminal.draft.take()]
    for (const prompt of unsent.filter(Boolean)) terminal.screen.print(notSent(prompt))
  }

  async #recap(session: Session): Promise<void> {
    const { screen } = this.#terminal
    const { info, waiting, permissions } = await session.state()
    // Only a pending undo needs the whole conversation.
    const history = info.revert && (await historyOf(session))
    const messages = history?.conversation.kept ?? (await readForRecap(session))
    screen.printClipped([style('dim', `Continuing ${clean(session.id)}`), ...recap(messages)])
    if (history)
      screen.print(
        style('yellow', `${pendingUndo(history.undone.length)} /redo takes it back; a prompt makes it final.`),
      )
    if (info.unfinishedUndo)
      screen.print(
        style('yellow', `${fileName(info.unfinishedUndo.message)}\n${howToFinish(session.id, info.unfinishedUndo)}`),
      )
    if (permissions.breakerOpen) screen.print(style('yellow', `${BREAKER_IS_OPEN} /mode MODE closes it.`))
    if (waiting.length > 0) {
      screen.print(style('yellow', 'What was left unsent is back in the input.'))
      this.#setup.conversation.reclaim()
    }
    screen.gap()
  }

  #enter(line: string, whenBusy: WhenBusy): void {
    if (isSlashCommand(line)) this.#command(line)
    else this.#send(line, whenBusy)
  }

  #command(line: string): void {
    const { screen: output } = this.#terminal
    const { conversation } = this.#setup
    printPrompt(output, line)
    runSlashCommand(line, {
      conversation,
      output,
      steer: (text) => this.#send(text, 'steer'),
      offer: (text) => this.#terminal.offer(text),
      ask: (subject, text, answers) => {
        this.#question.abort()
        this.#question = new AbortController()
        return this.#terminal.ask(subject, text, answers, this.#question.signal)
      },
      leave: this.#leave,
    }).catch((error: unknown) => this.#showError(error))
  }

  #send(prompt: string, whenBusy: WhenBusy): void {
    this.#setup.conversation.send(prompt, whenBusy).catch((error: unknown) => {
      this.#showError(error)
      this.#handBack([prompt])
    })
  }

  #show(event: TurnEvent): void {
    const { screen } = this.#terminal
    if (event.type === 'run-start') {
      if (event.message) printPrompt(screen, textOf(event.message))
      this.#render = renderTurn(screen, 'with-keys')
    }
    this.#render(event)
  }

  /** Puts unsent prompts back in the input, ahead of the draft, because they were typed before it. */
  #handBack(prompts: string[]): void {
    const { draft, screen } = this.#terminal
    draft.insert([...prompts, draft.take()].filter(Boolean).join('\n'))
    screen.refresh()
  }

  #showError(error: unknown): void {
    this.#terminal.screen.print(style('red', `✗ ${clean(messageOf(error))}`))
    this.#terminal.screen.gap()
  }

  #interrupt(again: boolean): void {
    const { conversation, shutdown } = this.#setup
    const { screen, draft } = this.#terminal
    if (again) shutdown.begin('SIGINT')
    else if (conversation.busy) conversation.stop('force')
    else screen.print(style('dim', `${draft.submit() ? 'Cleared; Up brings it back. ' : ''}Ctrl+C again exits.`))
  }
}
