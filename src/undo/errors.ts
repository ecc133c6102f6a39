import { BelayError } from '../messages/index.ts'

/** Someone else has changed the same lines since. Nothing was changed. */
export class RevertConflictError extends BelayError {
  override name = 'RevertConflictError'
  readonly files: string[]

  constructor(files: string[]) {
    const named = files.slice(0, 10).join(', ') + (files.length > 10 ? ` and ${files.length - 10} more` : '')
    super(
      'revert-conflict',
      `Nothing was changed, as later changes are in the way in ${named}. Skip or overwrite those files.`,
    )
    this.files = files
  }
}
