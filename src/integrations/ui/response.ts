import type { Run } from '../../agent/index.ts'
import { checkOneOf, STOP_MODES, type StopMode } from '../../messages/index.ts'

export interface ResponseOptions {
  /** What happens to the run when the client hangs up, which is all that a front end's Stop does. `force` by default. */
  onDisconnect?: StopMode | 'continue'
  /** Seals the calls that wait for an approval or a client's result. `fromUIMessages` needs the same one. */
  secret?: string | undefined
  /** What a tool part's `output` is: the `content` that the model reads, which is the default, or the `details` if it has any. */
  toolOutput?: 'content' | 'details'
  headers?: ConstructorParameters<typeof Headers>[0]
}

/** Keeps proxies from dropping the connection, and so stopping the run, during a long call. */
const HEARTBEAT_MS = 10_000

/** A run as server-sent events. `end` is the protocol's last line, if it has one. */
export function sseResponse(
  run: Run,
  items: AsyncIterableIterator<unknown>,
  { onDisconnect = 'force', headers }: ResponseOptions,
  end?: string,
): Response {
  checkOneOf('onDisconnect', onDisconnect, [...STOP_MODES, 'continue'])
  const utf8 = new TextEncoder()
  let open = true
  const body = new ReadableStream<Uint8Array>({
    async pull(stream) {
      const send = (text: string): void => void (open && stream.enqueue(utf8.encode(`${text}\n\n`)))
      const heartbeat = setInterval(send, HEARTBEAT_MS, ':')
      const { done, value } = await items.next().finally(() => clearInterval(heartbeat))
      if (!done) return send(`data: ${JSON.stringify(value)}`)
      if (end) send(`data: ${end}`)
      if (open) stream.close()
    },
    async cancel() {
      open = false
      if (onDisconnect !== 'continue') run.stop(onDisconnect, { source: 'user', reason: 'the client hung up' })
      await items.return?.()
    },
  })
  const response = new Response(body, { headers })
  response.headers.set('Content-Type', 'text/event-stream')
  response.headers.set('Cache-Control', 'no-store, no-transform')
  response.headers.set('X-Accel-Buffering', 'no')
  return response
}
