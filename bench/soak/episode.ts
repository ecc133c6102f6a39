import type { Conversation, Setting } from './conversation.ts'
import { Dice } from './dice.ts'
import type { Rig } from './rig.ts'

/** A stretch of work that is drawn from one seed, and that can be played again by itself. */
export abstract class Episode implements Setting {
  readonly rig: Rig
  readonly random: Dice
  /** What has happened, for the report of a failure. */
  readonly steps: string[] = []
  /** Those that have not been deleted. */
  protected readonly conversations = new Set<Conversation>()
  #error: unknown

  constructor(rig: Rig, seed: number) {
    this.rig = rig
    this.random = new Dice(seed)
  }

  readonly log = (step: string): void => void this.steps.push(step)

  /** Keeps an error from a place where throwing would not reach the soak. */
  readonly fail = (error: unknown): void => {
    this.#error ??= error
  }

  abstract play(): Promise<void>

  /** Runs after `play`, even if that failed. */
  async cleanUp(): Promise<void> {
    for (const conversation of this.conversations) await this.delete(conversation)
  }

  protected keep(conversation: Conversation): Conversation {
    this.conversations.add(conversation)
    return conversation
  }

  protected delete(conversation: Conversation): Promise<void> {
    this.conversations.delete(conversation)
    return conversation.delete()
  }

  protected throwKeptError(): void {
    if (this.#error) throw this.#error
  }
}
