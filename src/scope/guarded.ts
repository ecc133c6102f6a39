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

/**
 * Gives a function that warns, once for each name, of options that are not among `names`. That is no error, as callers
 * may spread a larger object of their own.
 */
export function unknownOptionWarner(owner: string, names: readonly string[]): (options: object) => void {
  const known = new Set(names)
  return (options) => {
    for (const name of Object.keys(options).filter((name) => !known.has(name))) {
      known.add(name)
      process.emitWarning(`${owner} has no option "${name}", so it does nothing. Check its spelling.`, 'BelayWarning')
    }
  }
}
