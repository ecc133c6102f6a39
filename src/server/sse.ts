import { inspect } from 'node:util'
import { BelayError } from '../messages/index.ts'

const HEARTBEAT_MS = 10_000
const HEARTBEAT = ':\n\n'
const CHUNK_BYTES = 64 * 1024
/** With this much unread, no more events are taken. They wait in the store. */
const BUFFER_BYTES = 256 * 1024

/** A busy event loop delays a stop, so all streams of the process together write text at most 2,500 times a second. */
const TEXT_WRITE_MS = 0.4
const LONGEST_TEXT_WAIT_MS = 250
let lastTextWrite = 0

export const SSE_HEADERS = {
  'Content-Type': 'text/event-stream',
  'Cache-Control': 'no-store, no-transform',
  // Tells nginx not to hold events back.
  'X-Accel-Buffering': 'no',
}

interface StreamOptions<Item> {
  stallMs: number
  onEnd(): void
  /** Whether an item only adds to text that has begun. */
  mayWait?(item: Item): boolean
}

/** Events as a response body. Those that come together go out in one write, and text may wait for more. */
export function eventStream<Item extends object>(
  events: AsyncIterableIterator<Item>,
  { stallMs, onEnd, mayWait }: StreamOptions<Item>,
): ReadableStream<Uint8Array> {
  let body: ReadableStreamDefaultController<Uint8Array>
  let open = true
  let batch = ''
  let due: NodeJS.Timeout | 'at-once' | undefined
  let wake = (): void => {}
  const room = (): number => body.desiredSize ?? 0

  function write(text: string, canWait = false): void {
    batch += text
    if (batch.length >= CHUNK_BYTES) flush()
    else if (canWait) due ??= setTimeout(flush, waitForTextWrite())
    else if (due !== 'at-once') {
      clearTimeout(due)
      due = 'at-once'
      process.nextTick(flush)
    }
  }

  function flush(): void {
    if (due !== 'at-once') clearTimeout(due)
    due = undefined
    const bytes = Buffer.from(batch)
    batch = ''
    // In pieces, so that a slow reader of a long conversation is seen to make progress.
    for (let at = 0; open && at < bytes.length; at += CHUNK_BYTES) body.enqueue(bytes.subarray(at, at + CHUNK_BYTES))
  }

  async function waitForReader(): Promise<void> {
    const before = room()
    let timer: NodeJS.Timeout | undefined
    await new Promise<void>((resolve) => {
      wake = resolve
      timer = setTimeout(resolve, stallMs)
    })
    clearTimeout(timer)
    if (open && room() <= before) throw new BelayError('stream-stalled', `Dropped a stream unread for ${stallMs} ms.`)
  }

  async function pump(): Promise<void> {
    const heartbeat = setInterval(() => room() > 0 && write(HEARTBEAT), HEARTBEAT_MS).unref()
    try {
      for await (const event of events) {
        const id = 'id' in event && event.id !== undefined ? `id: ${event.id}\n` : ''
        write(`${id}data: ${JSON.stringify(event)}\n\n`, mayWait?.(event))
        while (open && room() <= 0) await waitForReader()
      }
      flush()
      if (open) body.close()
    } catch (error) {
      body.error(withoutTrace(error))
    } finally {
      open = false
      clearInterval(heartbeat)
      onEnd()
    }
  }

  let pumping: Promise<void>
  return new ReadableStream<Uint8Array>(
    {
      start(controller) {
        body = controller
        pumping = pump()
      },
      pull: () => wake(),
      async cancel() {
        open = false
        wake()
        await events.return?.()
        await pumping
      },
    },
    new ByteLengthQueuingStrategy({ highWaterMark: BUFFER_BYTES }),
  )
}

/**
 * Only an error makes a server cut a connection, and the server logs that error. A reader that has died, or a session
 * that was deleted, is no bug, and gets one line.
 */
function withoutTrace(error: unknown): unknown {
  if (!(error instanceof BelayError)) return error
  const { code, message } = error
  return Object.assign(new BelayError(code, message), { [inspect.custom]: () => `${code}: ${message}` })
}

/** Reserves the next free time for a write of text, and returns how many milliseconds away it is. */
function waitForTextWrite(): number {
  const now = performance.now()
  lastTextWrite = Math.min(Math.max(lastTextWrite + TEXT_WRITE_MS, now), now + LONGEST_TEXT_WAIT_MS)
  return Math.round(lastTextWrite - now)
}
