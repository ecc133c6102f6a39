import { once } from 'node:events'
import { type EventOf, type Message, messageOf, textOf } from '../../messages/index.ts'
import type { WhenBusy } from '../conversation/waiting.ts'
import { notSent, printPrompt } from '../render/prompts.ts'
import { renderTurn, type TurnEvent } from '../render/turn.ts'
import { oneLine } from '../render/words.ts'
import type { Setup } from '../setup/index.ts'
import { clean, style, type Terminal } from '../terminal/index.ts'
import { showArrival } from './arrival.ts'
import { Background } from './background.ts'
import type { ChatControls } from './controls.ts'
import { Escapes } from './escapes.ts'

const LABELS = { queue: 'queued', steer: 'steering' } as const

/** The chat in a terminal. The user can type at any time, and prompts sent during a turn wait in the session. */
export class Chat {
  readonly #terminal: Terminal
  readonly #setup: Setup
  readonly #background = new Background(() => this.#terminal.screen.refresh())
  readonly #escapes = new Escapes()
  #render: ((event: TurnEvent) => void) | undefined
  readonly #leaving = new AbortController()
  readonly #leave = (): void => this.#leaving.abort()
  /** Loaded after the first draw, and before the first key is read. */
  #slash!: typeof import('./slash.ts')
  /** Withdraws a command's question or picker, once the user does anything but answer it. */
  #question = new AbortController()
  #runningCommands = 0
  /** The draft that the last key, Ctrl+C, has cleared. */
  #cleared = ''
  /** The last line, if it was refused as a mistyped command. Entered again, it is a prompt. */
  #mistyped: string | undefined
  /** The messages of the parked turn that is about to be resumed. */
  #resumed: Message[] = []

  constructor(terminal: Terminal, setup: Setup) {
    this.#terminal = terminal
    this.#setup = setup
  }

  async run(): Promise<void> {
    const { conversation, shutdown } = this.#setup
    const terminal = this.#terminal
    const left = once(this.#leaving.signal, 'abort')
    shutdown.signal.addEventListener('abort', this.#leave)
    conversation.on('event', (event) => this.#show(event)).on('unsent', (prompts) => this.#handBack(prompts))
    conversation.current.on('change', () => this.#watchBackground())
    this.#watchBackground()
    await this.#arrive()

    terminal.header = () => this.#header()
    terminal
      .listen()
      .on('key', (chord) => {
        if (chord !== 'escape') this.#escapes.reset()
        if (chord !== 'ctrl+c' && chord !== 'ctrl+d') this.#cleared = ''
      })
      .on('submit', (text) => this.#enter(text, 'queue'))
      .on('steer', (text) => this.#enter(text, 'steer'))
      .on('escape', () => this.#escape())
      .on('up', (claim) => this.#takeBack(claim))
      .on('interrupt', (again) => this.#interrupt(again))
      .on('end', this.#leave)
      .screen.refresh()
    for (const key of ['submit', 'steer', 'escape', 'interrupt', 'dismiss', 'end'] as const) {
      terminal.prependListener(key, () => this.#question.abort())
    }
    await terminal.holdKeys(() => this.#loadCommands())

    if (!shutdown.signal.aborted) await left
    await conversation.current.close()
    const unsent = [...conversation.waiting.forgetAll(), this.#cleared, terminal.draft.take()]
    for (const prompt of unsent.filter(Boolean)) terminal.screen.print(notSent(prompt))
  }

  async #loadCommands(): Promise<void> {
    const [slash, { Completion }] = await Promise.all([import('./slash.ts'), import('./completion/completion.ts')])
    this.#slash = slash
    const { conversation, model } = this.#setup
    this.#terminal.menu = new Completion(this.#terminal, { conversation, model, background: this.#background })
  }

  #header(): string[] {
    const waiting = this.#setup.conversation.waiting.all
    const notes = [
      ...waiting.map(({ text, whenBusy }) => `${LABELS[whenBusy]}: ${oneLine(text)}`),
      ...(waiting.length > 0 && !this.#terminal.draft.text ? ['  Up takes the last one back'] : []),
      ...(this.#escapes.isArmed ? ['Esc again picks a turn to rewind to.'] : []),
    ]
    return [...this.#background.lines(), ...notes.map((note) => style('dim', note))]
  }

  #watchBackground(): void {
    const left = this.#background.running.map(({ id }) => id).join(', ')
    if (left) this.#terminal.screen.print(style('yellow', `Still running in the session that you left: ${left}`))
    this.#background.watch(this.#setup.conversation.session).catch((error: unknown) => {
      this.#showError(`Background commands are not shown for now; /commands asks again. ${messageOf(error)}`)
    })
  }

  async #arrive(): Promise<void> {
    const { conversation } = this.#setup
    if (conversation.session) await showArrival(this.#terminal, conversation, conversation.session)
    this.#attendParked().catch(this.#showError)
  }

  async #attendParked(): Promise<void> {
    const { session, parked } = this.#setup.conversation
    if (!session || !parked) return
    const { attendParked } = await import('./parked.ts')
    await attendParked({
      terminal: this.#terminal,
      setup: this.#setup,
      session,
      leaving: this.#leaving.signal,
      resuming: (messages) => (this.#resumed = messages),
      showError: this.#showError,
    })
  }

  #enter(line: string, whenBusy: WhenBusy): void {
    const { screen } = this.#terminal
    const kind = this.#slash.kindOf(line)
    const isInsisted = line === this.#mistyped
    this.#mistyped = undefined
    if (kind.type === 'command') {
      printPrompt(screen, line)
      this.#command(line)
    } else if (kind.type === 'mistyped' && !isInsisted) {
      screen.print(
        `${style('yellow', kind.refusal)}\n${style('dim', 'Edit it, or press Enter to send it as a prompt.')}`,
      )
      screen.gap()
      this.#mistyped = line
      this.#terminal.offer(line)
    } else this.#send(line, whenBusy)
  }

  #command(line: string): void {
    this.#runningCommands++
    this.#slash
      .runSlashCommand(line, this.#controls())
      .catch(this.#showError)
      .finally(() => {
        this.#runningCommands--
        this.#terminal.expectsPanel = false
      })
  }

  #controls(): ChatControls {
    const terminal = this.#terminal
    const renewed = (): AbortSignal => {
      this.#question.abort()
      this.#question = new AbortController()
      return this.#question.signal
    }
    const sinceCommand = renewed()
    return {
      conversation: this.#setup.conversation,
      model: this.#setup.model,
      background: this.#background,
      output: terminal.screen,
      steer: (text) => this.#send(text, 'steer'),
      offer: (text) => terminal.offer(text),
      ask: (subject, text, answers) => terminal.ask(subject, text, answers, renewed()),
      pick: async (options) => {
        terminal.expectsPanel = true
        return (await import('../terminal/picker.ts')).pick(terminal, options, sinceCommand)
      },
      arrive: () => this.#arrive(),
      leave: this.#leave,
    }
  }

  #send(prompt: string, whenBusy: WhenBusy): void {
    this.#setup.conversation.send(prompt, whenBusy).catch((error: unknown) => {
      this.#showError(error)
      this.#handBack([prompt])
    })
  }

  #show(event: TurnEvent): void {
    if (event.type === 'run-start') this.#beginTurn(event)
    else this.#render?.(event)
    if (event.type !== 'finish') return
    this.#render = undefined
    this.#attendParked().catch(this.#showError)
  }

  #beginTurn(event: TurnEvent & EventOf<'run-start'>): void {
    const { screen } = this.#terminal
    if (event.message) printPrompt(screen, textOf(event.message))
    const [prompt, ...earlier] = this.#resumed[0]?.id === event.messageId ? this.#resumed : []
    this.#resumed = []
    this.#render = renderTurn(screen, 'with-keys', () => this.#setup.conversation.session?.commands())
    this.#render({ ...event, message: event.message ?? prompt })
    for (const message of earlier)
      if (message.role === 'assistant') this.#render({ type: 'message', runId: event.runId, message })
  }

  /** Puts unsent prompts back in the input, ahead of the draft, because they were typed before it. */
  #handBack(prompts: string[]): void {
    const { draft, screen } = this.#terminal
    draft.insert([...prompts, draft.take()].filter(Boolean).join('\n'))
    screen.refresh()
  }

  #takeBack(claim: () => void): void {
    const { conversation } = this.#setup
    const id = conversation.waiting.all.at(-1)?.id
    if (id === undefined) return
    claim()
    conversation.waiting
      .takeBack(id)
      .then((isBack) => isBack || this.#terminal.screen.print(style('dim', 'That prompt no longer waits.')))
      .catch(this.#showError)
  }

  readonly #showError = (error: unknown): void => {
    this.#terminal.screen.print(style('red', `✗ ${clean(messageOf(error))}`))
    this.#terminal.screen.gap()
  }

  #escape(): void {
    const { conversation } = this.#setup
    const hasUse = conversation.stoppable || this.#runningCommands > 0
    conversation.stop('auto')
    if (!this.#escapes.press(hasUse)) return
    this.#terminal.expectsPanel = true
    this.#command('/rewind')
  }

  #interrupt(again: boolean): void {
    const { conversation, shutdown } = this.#setup
    const { screen, draft } = this.#terminal
    if (again) shutdown.begin('SIGINT')
    else if (conversation.stoppable) conversation.stop('force')
    else {
      this.#cleared = draft.submit()
      screen.print(style('dim', `${this.#cleared ? 'Cleared; Up brings it back. ' : ''}Ctrl+C again exits.`))
    }
  }
}
