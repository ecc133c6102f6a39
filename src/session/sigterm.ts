const closers = new Set<() => Promise<void>>()

/**
 * Has SIGTERM call `close` before it ends the process. A program with a handler of its own decides for itself.
 * Returns the function that unregisters it.
 */
export function closeOnSigterm(close: () => Promise<void>): () => void {
  if (closers.size === 0) process.prependListener('SIGTERM', onSigterm)
  closers.add(close)
  return () => {
    if (closers.delete(close) && closers.size === 0) process.off('SIGTERM', onSigterm)
  }
}

async function onSigterm(): Promise<void> {
  if (process.listenerCount('SIGTERM') > 1) return
  process.off('SIGTERM', onSigterm)
  await Promise.allSettled([...closers].map((close) => close()))
  process.kill(process.pid, 'SIGTERM')
}
