import { checkOneOf } from '../../messages/index.ts'
import { unknownOptionWarner } from '../../scope/index.ts'

export interface PromptOptions<Context = unknown> {
  /** The id of its message. Repeating one starts nothing, and gives the run of the first. */
  id?: string
  /** `reject` throws `BusyError`; `queue` makes it a later turn; `steer` hands it to the running turn. */
  whenBusy?: 'reject' | 'queue' | 'steer'
  /** For this turn, in place of the session's metadata. It is never stored. A prompt that steers leaves the turn's as it is. */
  context?: Context
  /** Forces a stop of its run. */
  signal?: AbortSignal
  /**
   * What `result.messages` holds: `all` of the conversation, by default, or this `turn` alone. With `turn`, only what the
   * model will be sent is loaded, so a long session that has been compacted costs no more than a short one.
   */
  messages?: 'all' | 'turn'
}

export type WhenBusy = NonNullable<PromptOptions['whenBusy']>
export type WantedMessages = NonNullable<PromptOptions['messages']>

/** For the run that an answer starts. `context` is required if the turn's prompt had one. */
export type ResumeOptions<Context = unknown> = Pick<PromptOptions<Context>, 'context' | 'messages'>

export function wantedMessages({ messages = 'all' }: Pick<PromptOptions, 'messages'>): WantedMessages {
  return checkOneOf('messages', messages, ['all', 'turn'])
}

const NAMES: (keyof PromptOptions)[] = ['id', 'whenBusy', 'context', 'signal', 'messages']

export const warnOfUnknown: (options: PromptOptions) => void = unknownOptionWarner('A prompt', NAMES)
