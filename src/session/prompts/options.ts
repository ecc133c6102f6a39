export interface PromptOptions {
  /** The id of its message. Repeating one starts nothing, and gives the run of the first. */
  id?: string
  /** `reject` throws `BusyError`; `queue` makes it a later turn; `steer` hands it to the running turn. */
  whenBusy?: 'reject' | 'queue' | 'steer'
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
