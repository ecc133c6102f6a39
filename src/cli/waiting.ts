import { promptText, type WaitingPrompt } from '../messages/index.ts'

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
  #prompts: readonly Waiting[] = []

  get all(): readonly Waiting[] {
    return this.#prompts
  }

  add(id: string, text: string, whenBusy: WhenBusy): void {
    this.#prompts = [...this.#prompts, { id, text, whenBusy, isInherited: false }]
  }

  inherit(prompts: readonly WaitingPrompt[]): void {
    const inherited = prompts.map(({ id, input, state }): Waiting => {
      return { id, text: promptText(input), whenBusy: state === 'steer' ? state : 'queue', isInherited: true }
    })
    this.#prompts = [...this.#prompts, ...inherited]
  }

  /** Gives the prompt, if it was still waiting. */
  remove(id: string): Waiting | undefined {
    const prompt = this.#prompts.find((one) => one.id === id)
    this.#prompts = this.#prompts.filter((one) => one !== prompt)
    return prompt
  }

  /** Removes all, and gives their texts. */
  takeAll(): string[] {
    const texts = this.#prompts.map(({ text }) => text)
    this.#prompts = []
    return texts
  }
}
