import type { Conversation } from '../conversation.ts'
import type { Output } from '../terminal/index.ts'

/** What a slash command can reach. */
export interface ChatControls {
  conversation: Conversation
  output: Output
  steer(text: string): void
  /** Puts text in the input. */
  offer(text: string): void
  /** Gives `undefined` if the user does something else. */
  ask<Answer extends string>(subject: string, text: string, answers: readonly Answer[]): Promise<Answer | undefined>
  leave(): void
}
