import { newId, promptText, type WaitingPrompt } from '../../messages/index.ts'
import type { CurrentSession } from './current-session.ts'

export type WhenBusy = 'queue' | 'steer'

export interface Waiting {
  id: string
  text: string
  whenBusy: WhenBusy
  /** Another process has accepted it, and only that process can start it. */
  isInherited: boolean
}

/** The prompts that wait for the running turn, as far as this process knows, the oldest first. */
export class WaitingPrompts {
  readonly #current: CurrentSession
  readonly #handBack: (text: string) => void
  #prompts: readonly Waiting[] = []

  /** `handBack` gets each prompt that will not run. */
  constructor(current: CurrentSession, handBack: (text: string) => void) {
    this.#current = current
    this.#handBack = handBack
  }

  get all(): readonly Waiting[] {
    return this.#prompts
  }

  /** Leaves a prompt with the running turn. It is listed at once, and the promise resolves when it is stored. */
  async add(text: string, whenBusy: WhenBusy): Promise<void> {
    const id = newId('msg')
    this.#prompts = [...this.#prompts, { id, text, whenBusy, isInherited: false }]
    try {
      const run = await this.#current.prompt(text, { id, whenBusy })
      void run.result.then(({ error }) => error && this.forget(id) && this.#handBack(text))
    } catch (error) {
      this.forget(id)
      throw error
    }
  }

  /** Lists the prompts that another process left behind a parked turn, and hands back those that are unsent. */
  async inherit(prompts: readonly WaitingPrompt[]): Promise<void> {
    const inherited = prompts.map(({ id, input, state }): Waiting => {
      return { id, text: promptText(input), whenBusy: state === 'steer' ? state : 'queue', isInherited: true }
    })
    this.#prompts = [...this.#prompts, ...inherited]
    for (const { id, state } of prompts.toReversed()) if (state === 'unsent') await this.takeBack(id)
  }

  /** Removes a prompt from the session, and hands it back. Gives false if it is too late for that. */
  async takeBack(id: string): Promise<boolean> {
    const prompt = this.#prompts.find((one) => one.id === id)
    if (!prompt) return false
    const result = await this.#current.withSession((session) => session.removeWaiting(id))
    if (!result?.removed) return false
    this.forget(id)
    this.#handBack(prompt.text)
    return true
  }

  /** Their process may be gone, and then they would wait for ever. One that cannot be taken back is no longer listed. */
  takeBackInherited(): void {
    for (const { id } of this.#prompts.filter(({ isInherited }) => isInherited).toReversed()) {
      const forget = (): boolean => this.forget(id)
      this.takeBack(id).then(forget, forget)
    }
  }

  /** Stops listing a prompt, and tells whether it was listed. The session is left as it is. */
  forget(id: string): boolean {
    const { length } = this.#prompts
    this.#prompts = this.#prompts.filter((one) => one.id !== id)
    return this.#prompts.length < length
  }

  /** Stops listing all prompts, and gives their texts. */
  forgetAll(): string[] {
    const texts = this.#prompts.map(({ text }) => text)
    this.#prompts = []
    return texts
  }
}
