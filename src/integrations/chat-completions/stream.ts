import type { IncomingMessage } from 'node:http'
import { JSONParseError, type LanguageModelV3StreamPart, type SharedV3Warning } from '@ai-sdk/provider'
import { createParser, type EventSourceParser } from 'eventsource-parser'
import { Reply, type Server } from './reply.ts'
import type { Chunk } from './wire.ts'

/** The socket is no longer read while this many parts wait. */
const MAX_WAITING_PARTS = 64
/** In characters. An event can hold a whole reply, but one that never ends must not fill the memory. */
const MAX_EVENT_LENGTH = 64 * 2 ** 20
/** How long a server may leave a response open after its last event. */
const LINGER_MS = 1_000
/** How long the usage and `[DONE]` may take to follow the finish reason. */
const LAST_EVENTS_MS = 10_000

interface StreamOptions {
  includesRaw: boolean
  warnings: SharedV3Warning[]
}

/** Reads a response as a stream of parts. A failure is the stream's last part, so that nothing before it is lost. */
export function streamOf(
  response: IncomingMessage,
  server: Server,
  options: StreamOptions,
): ReadableStream<LanguageModelV3StreamPart> {
  return new ReadableStream(new ReplySource(response, server, options), { highWaterMark: MAX_WAITING_PARTS })
}

class ReplySource {
  readonly #response: IncomingMessage
  readonly #reply: Reply
  readonly #includesRaw: boolean
  readonly #warnings: SharedV3Warning[]
  readonly #parser: EventSourceParser
  /** Absent once the stream has ended. */
  #controller: ReadableStreamDefaultController<LanguageModelV3StreamPart> | undefined
  /** The body, until its first event. Some servers answer with plain JSON, or with a web page. */
  #body: string | undefined = ''
  #lastEventsTimer: NodeJS.Timeout | undefined

  constructor(response: IncomingMessage, server: Server, { includesRaw, warnings }: StreamOptions) {
    this.#response = response
    this.#includesRaw = includesRaw
    this.#warnings = warnings
    this.#reply = new Reply(server, (part) => this.#controller?.enqueue(part))
    this.#parser = createParser({
      maxBufferSize: MAX_EVENT_LENGTH,
      onEvent: ({ event, data }) => this.#take(data, event === 'error'),
      onError: (error) => {
        // llama.cpp has sent its errors in a field of their own.
        if (error.field === 'error') this.#take(error.value ?? '', true)
        else if (error.type === 'max-buffer-size-exceeded') this.#fail(error)
      },
    })
  }

  start(controller: ReadableStreamDefaultController<LanguageModelV3StreamPart>): void {
    this.#controller = controller
    controller.enqueue({ type: 'stream-start', warnings: this.#warnings })
    this.#response
      .setEncoding('utf8')
      .on('data', (text: string) => this.#feed(text))
      .on('end', () => this.#end())
      .on('error', (error) => this.#finish(false) || this.#fail(error))
  }

  pull(): void {
    this.#response.resume()
  }

  cancel(): void {
    clearTimeout(this.#lastEventsTimer)
    this.#controller = undefined
    this.#response.destroy()
  }

  #feed(text: string): void {
    if (!this.#controller) return
    if (this.#body !== undefined && this.#body.length < MAX_EVENT_LENGTH) this.#body += text
    this.#parser.feed(text)
    if ((this.#controller?.desiredSize ?? 1) <= 0) this.#response.pause()
  }

  #take(data: string, isError: boolean): void {
    this.#body = undefined
    if (!this.#controller || !data) return
    if (data.startsWith('[DONE]')) return void (this.#finish(true) || this.#fail(brokeOff()))
    try {
      const chunk: Chunk = JSON.parse(data)
      if (this.#includesRaw) this.#controller.enqueue({ type: 'raw', rawValue: chunk })
      const error = isError ? (chunk.error ?? chunk) : this.#reply.add(chunk)
      if (error) this.#fail(typeof error === 'object' ? error : { message: error })
      else if (this.#reply.hasReason) this.#awaitLastEvents()
    } catch (cause) {
      this.#fail(isError ? { message: data } : new JSONParseError({ text: data.slice(0, 200), cause }))
    }
  }

  #awaitLastEvents(): void {
    clearTimeout(this.#lastEventsTimer)
    // Events that have arrived may be waiting behind a slow reader.
    const check = (): unknown => (this.#response.isPaused() ? this.#awaitLastEvents() : this.#finish(false))
    this.#lastEventsTimer = setTimeout(check, LAST_EVENTS_MS)
  }

  #end(): void {
    // The last event may lack its empty line.
    this.#feed('\n\n')
    const body = this.#body?.trim()
    if (body && !body.startsWith(':')) this.#take(body, false)
    if (!this.#finish(false)) this.#fail(brokeOff())
  }

  #finish(isDone: boolean): boolean {
    if (!this.#controller || !this.#reply.finish(isDone)) return false
    this.#close()
    // A response that is read to its end leaves its connection for the next request.
    const response = this.#response.resume()
    if (!response.complete) {
      const timer = setTimeout(() => response.destroy(), LINGER_MS).unref()
      response.once('close', () => clearTimeout(timer))
    }
    return true
  }

  #fail(error: unknown): void {
    if (!this.#controller) return
    this.#controller.enqueue({ type: 'error', error })
    this.#close()
    this.#response.destroy()
  }

  #close(): void {
    clearTimeout(this.#lastEventsTimer)
    this.#controller?.close()
    this.#controller = undefined
  }
}

function brokeOff(): Error {
  return new Error('the stream ended early')
}
