import { BelayError } from '../messages/index.ts'

export function storeClosed(): BelayError {
  return new BelayError('store-closed', 'The session store has been closed. Make a new one to go on.')
}

export function storeCorrupt(name: string, why: string, cause?: unknown): BelayError {
  const advice = 'Restore it from a backup, or move it aside to start afresh.'
  return new BelayError('store-corrupt', `${name} is damaged, or is not a database (${why}). ${advice}`, { cause })
}
