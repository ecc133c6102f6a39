import type { Dialect } from './dialect.ts'

export interface Failure {
  status: number
  message?: string
  /** The provider's own code, such as `insufficient_quota`. */
  code?: string
}

export interface ReplyOptions {
  reasoning?: string
  /** An array is streamed as one delta each. */
  text?: string | string[]
  /** A string in `args` is sent as it is, so it can be bad JSON. */
  calls?: { name: string; args?: unknown }[]
  /** Recorded event payloads, sent in place of the three fields above. */
  lines?: string[]

  /** Waits for the request's `release()` after this many wire events; with `true`, after the last delta. */
  hold?: number | true
  /** Ends the response after this many wire events; with `true`, after the last delta. */
  truncate?: number | true
  /** With `truncate`: breaks the connection instead of ending the response. */
  reset?: boolean
  /** With `truncate`, or else at the start: a last event that is not JSON. */
  malformed?: boolean
  /** With `truncate`, or else at the start: a last event that reports an error, after HTTP 200. */
  errorEvent?: Failure

  /** An HTTP error in place of a stream. `body` replaces the provider's usual one. */
  error?: Failure & { headers?: Record<string, string>; body?: unknown }
}

export type Reply = string | ReplyOptions

/** The payloads to send, and after how many of them to wait. */
export function plan(dialect: Dialect, reply: ReplyOptions, body: unknown): { events: unknown[]; holdAt?: number } {
  const { reasoning, text = [], calls = [], lines, errorEvent, malformed } = reply
  const script = {
    reasoning,
    text: [text].flat(),
    calls: calls.map(({ name, args = {} }) => ({ name, args: typeof args === 'string' ? args : JSON.stringify(args) })),
  }
  const whole: unknown[] = lines?.map((line) => JSON.parse(line)) ?? dialect.encode(script, body)
  const position = (at: number | true | undefined): number | undefined =>
    at === true ? whole.findLastIndex((event) => dialect.isDelta(event)) + 1 : at

  const events = whole.slice(0, position(reply.truncate) ?? (malformed || errorEvent ? 0 : undefined))
  if (malformed) events.push('{"this is": not JSON')
  if (errorEvent) events.push(errorBody(dialect, errorEvent))
  // A reply that has said `[DONE]` is over, however long its response stays open.
  const [holdAt, doneAt] = [position(reply.hold), events.indexOf('[DONE]')]
  return { events, holdAt: holdAt !== undefined && doneAt >= 0 ? Math.min(holdAt, doneAt) : holdAt }
}

export function errorBody(dialect: Dialect, { status, message = `Mock error ${status}`, code }: Failure): object {
  return dialect.error(status, message, code)
}
