import { messageOf } from '../messages/index.ts'
import { detached } from './ambient.ts'

/** Calls a user's listener outside the run's scope, and turns its failure into a warning. */
export function guarded<T>(who: string, listener: () => T): T | undefined {
  try {
    const value = detached(listener)
    if (value instanceof Promise) value.catch((error) => warn(who, error))
    return value
  } catch (error) {
    warn(who, error)
    return undefined
  }
}

export function warn(who: string, error: unknown): void {
  process.emitWarning(`${who} failed: ${messageOf(error)}`, 'BelayWarning')
}
