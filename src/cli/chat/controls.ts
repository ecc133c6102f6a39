import type { Conversation } from '../conversation/conversation.ts'
import type { ModelChoice } from '../setup/agent/model-choice.ts'
import type { Output } from '../terminal/index.ts'
import type { PickerOptions } from '../terminal/picker.ts'
import type { Background } from './background.ts'

/** What a slash command can reach. */
export interface ChatControls {
  conversation: Conversation
  model: ModelChoice
  background: Background
  output: Output
  steer(text: string): void
  /** Puts text in the input. */
  offer(text: string): void
  /** Gives `undefined` if the user does something else. */
  ask<Answer extends string>(subject: string, text: string, answers: readonly Answer[]): Promise<Answer | undefined>
  /** Gives `undefined` if the user closes the picker, or has done something else since the command. */
  pick<Value>(options: PickerOptions<Value>): Promise<Value | undefined>
  /** Shows where the session that has just been opened stands. */
  arrive(): Promise<void>
  leave(): void
}
