import { BelayError, type Cause, messageOf } from '../messages/index.ts'

const followers = new WeakMap<AbortSignal, Set<() => void>>()

/**
 * Calls `onAbort` when a caller's signal fires, or now if it has. Returns the way to stop listening.
 * Followers share one listener, as Node warns about more than ten and a server has thousands of runs.
 */
export function follow(signal: AbortSignal, onAbort: (cause: Cause) => void): () => void {
  if (typeof signal.addEventListener !== 'function') {
    throw new BelayError('invalid-option', 'signal must be an AbortSignal, such as controller.signal.')
  }
  const notify = (): void => onAbort(causeOf(signal))
  if (signal.aborted) {
    notify()
    return () => {}
  }
  const all = followers.get(signal) ?? new Set()
  followers.set(signal, all.add(notify))
  signal.addEventListener('abort', notifyAll)
  return () => {
    all.delete(notify)
    if (all.size === 0) signal.removeEventListener('abort', notifyAll)
  }
}

function notifyAll(this: AbortSignal): void {
  for (const notify of followers.get(this) ?? []) notify()
}

function causeOf({ reason }: AbortSignal): Cause {
  const unexplained = reason instanceof DOMException && reason.name === 'AbortError'
  return unexplained ? { source: 'abort-signal' } : { source: 'abort-signal', reason: messageOf(reason) }
}
