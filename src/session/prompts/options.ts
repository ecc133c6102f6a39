export interface PromptOptions {
  /** The id of its message. Repeating one starts nothing, and gives the run of the first. */
  id?: string
  /** `reject` throws `BusyError`; `queue` makes it a later turn; `steer` hands it to the running turn. */
  whenBusy?: 'reject' | 'queue' | 'steer'
  /** Forces a stop of its run. */
  signal?: AbortSignal
}

export type WhenBusy = NonNullable<PromptOptions['whenBusy']>
