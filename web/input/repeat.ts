import { ApiError, type Client } from '../belay.ts'

const FIRST_PATIENCE_MS = 5_000
const LONGEST_PATIENCE_MS = 40_000
const FIRST_PAUSE_MS = 200
const LONGEST_PAUSE_MS = 2_000
/** The slowest upload that is waited for. */
const BYTES_PER_MS = 50

/** Whether the server may not have seen the request, or may have carried it out unheard. */
export function isUnanswered(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false
  // A proxy answers for a server that is down, and a server that is closing may be about to restart.
  const isFromProxy = error.code === 'http-error' && (error.status === 408 || error.status >= 500)
  return error.status === 0 || isFromProxy || error.code === 'runtime-closed'
}

interface RepeatOptions {
  /** Gives up, and rejects. */
  signal: AbortSignal
  /** The size of what is sent, for which more time is allowed. */
  bytes?: number
}

/**
 * Repeats requests until the server answers, so they must be safe to repeat. One that hangs is abandoned first, since a
 * browser has only six connections to a server.
 */
export async function untilAnswered<T>(
  client: Client,
  { signal, bytes = 0 }: RepeatOptions,
  request: (client: Client) => Promise<T>,
): Promise<T> {
  let patienceMs = FIRST_PATIENCE_MS
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    signal.throwIfAborted()
    const timeout = AbortSignal.timeout(patienceMs + Math.round(bytes / BYTES_PER_MS))
    try {
      return await request(client.withSignal(AbortSignal.any([signal, timeout])))
    } catch (error) {
      if (!isUnanswered(error)) throw error
    }
    if (timeout.aborted) patienceMs = Math.min(patienceMs * 2, LONGEST_PATIENCE_MS)
    await new Promise((resolve) => setTimeout(resolve, pauseMs))
  }
}
