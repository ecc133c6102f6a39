import { createParser } from 'eventsource-parser'
import { ApiError } from './error.ts'
import type { StreamedEvent } from './types.ts'

/** `reconnecting`: the connection was lost or refused, and will be tried again. */
export type Connection = 'open' | 'reconnecting'

export interface EventsOptions {
  /** The last `id` that you saw. Without it, the events begin with `session.messages`. */
  after?: number | string
  /** Keeps each `session.messages` to the turns that hold the last `tail` messages. Its `cursor` is for `messagePage`. */
  tail?: number
  /** Ends the events. The run goes on. */
  signal?: AbortSignal
  /** Told of each change. */
  onConnection?(state: Connection): void
  /** After this long without a byte, the connection counts as lost. The server sends one every 10 s. */
  silenceMs?: number
}

export type Connect = (headers: Record<string, string>, signal: AbortSignal) => Promise<Response>

const FIRST_RETRY_MS = 100
const LONGEST_RETRY_MS = 3_000

/** Follows a stream across as many connections as it takes. */
export async function* follow<Event extends { id?: number } = StreamedEvent>(
  connect: Connect,
  options: EventsOptions = {},
): AsyncGenerator<Event, void> {
  const { signal, onConnection, silenceMs = 25_000 } = options
  let { after } = options
  let state: Connection | undefined
  const report = (next: Connection): void => {
    if (next !== state) onConnection?.(next)
    state = next
  }

  for (let retryMs = FIRST_RETRY_MS; !signal?.aborted; retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS)) {
    const headers = { Accept: 'text/event-stream', ...(after !== undefined && { 'Last-Event-ID': String(after) }) }
    for await (const item of oneConnection<Event>((cut) => connect(headers, cut), silenceMs, signal)) {
      if (signal?.aborted) return
      if (item === 'open') {
        report('open')
      } else {
        retryMs = FIRST_RETRY_MS
        after = item.id ?? after
        yield item
      }
    }
    if (signal?.aborted) return
    report('reconnecting')
    // The delay is random, so that the clients of a restarted server do not all reconnect at once.
    await pause(retryMs * (0.5 + Math.random() / 2), signal)
  }
}

/** Ends when the connection does. Throws only what trying again would not cure. */
async function* oneConnection<Event>(
  connect: (signal: AbortSignal) => Promise<Response>,
  silenceMs: number,
  signal: AbortSignal | undefined,
): AsyncGenerator<Event | 'open', void> {
  const controller = new AbortController()
  const cut = (): void => controller.abort()
  // Only waiting on the network counts as silence: the caller may take as long as it likes.
  const unlessSilent = <T>(promise: Promise<T>): Promise<T> => {
    let timer: ReturnType<typeof setTimeout>
    return new Promise<T>((resolve, reject) => {
      timer = setTimeout(reject, silenceMs)
      promise.then(resolve, reject)
    }).finally(() => clearTimeout(timer))
  }
  signal?.addEventListener('abort', cut)
  try {
    const reader = (await unlessSilent(connect(controller.signal))).body?.getReader()
    if (!reader) return
    controller.signal.addEventListener('abort', () => reader.cancel().catch(() => {}))
    if (controller.signal.aborted) return await reader.cancel()
    yield 'open'
    const events: Event[] = []
    const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) })
    const decoder = new TextDecoder()
    for (let read = await unlessSilent(reader.read()); !read.done; read = await unlessSilent(reader.read())) {
      parser.feed(decoder.decode(read.value, { stream: true }))
      yield* events.splice(0)
    }
  } catch (error) {
    if (error instanceof ApiError && !isTransient(error.status)) throw error
  } finally {
    signal?.removeEventListener('abort', cut)
    cut()
  }
}

function isTransient(status: number): boolean {
  return status === 0 || status === 408 || status === 429 || status >= 500
}

function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', end)
      resolve()
    }
    const timer = setTimeout(end, ms)
    signal?.addEventListener('abort', end)
  })
}
