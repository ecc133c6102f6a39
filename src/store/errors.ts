import { BelayError } from '../messages/index.ts'

export function storeClosed(): BelayError {
  return new BelayError('store-closed', 'The session store has been closed. Make a new one to go on.')
}
