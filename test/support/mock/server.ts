import { deepStrictEqual } from 'node:assert'
import { EventEmitter, once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import type { LanguageModelV3 } from '@ai-sdk/provider'
import { anthropic } from './anthropic.ts'
import { type Dialect, Refusal } from './dialect.ts'
import { google } from './google.ts'
import { openai } from './openai.ts'
import { compatiblePackage, openaiCompatible } from './openai-compatible.ts'
import { errorBody, plan, type Reply, type ReplyOptions } from './reply.ts'

export const PROVIDERS = ['anthropic', 'openai', 'google', 'openai-compatible', 'compatible-package'] as const
export type Provider = (typeof PROVIDERS)[number]

const DIALECTS: Record<Provider, Dialect> = {
  anthropic,
  openai,
  google,
  'openai-compatible': openaiCompatible,
  'compatible-package': compatiblePackage,
}

export interface MockRequest {
  /** Its place in `requests`. */
  index: number
  headers: IncomingHttpHeaders
  body: Record<string, unknown>
  /** The body as JSON text, for `toContain`. */
  text: string
  /** By `performance.now()`, as is `closed.at`. */
  at: number
  /** The rule that it broke, if it was answered with 400. */
  refused?: string
  /** Resolves when the reply has reached its `hold`. */
  held: Promise<unknown>
  /** Lets the reply go past its `hold`, now or when it gets there. */
  release(): void
  /** Resolves when the exchange is over. `byClient`: the client hung up before the reply's end. */
  closed: Promise<{ byClient: boolean; at: number }>
}

/** A list is used up in order, by the requests that are accepted. */
export type Replies = Reply[] | ((request: MockRequest) => Reply | Promise<Reply>)

export interface Mock {
  /** The base URL for the provider's package, or for `--base-url`. */
  url: string
  modelId: string
  /** The provider package's own model, pointed at this server. */
  model: LanguageModelV3
  requests: MockRequest[]
  /** The request with this index, once it has come. */
  request(index: number): Promise<MockRequest>
  /** Throws unless every request was accepted, and began with the one before it, unchanged. */
  assertAppendOnly(): void
  close(): Promise<void>
}

/** The rule that a request body breaks, if any. */
export function brokenRule(provider: Provider, body: unknown): string | undefined {
  try {
    DIALECTS[provider].check(body)
  } catch (error) {
    return error instanceof Refusal ? error.message : `the request has the wrong shape: ${error}`
  }
}

/** Throws unless the body `next` begins with the body `previous`, unchanged. */
export function assertExtends(provider: Provider, previous: unknown, next: unknown): void {
  const prefix = DIALECTS[provider].flatten(previous)
  deepStrictEqual(DIALECTS[provider].flatten(next).slice(0, prefix.length), prefix)
}

/** `startMock` for use outside a test. The caller closes it. */
export async function serveMock(provider: Provider, replies: Replies): Promise<Mock> {
  const dialect = DIALECTS[provider]
  const requests: MockRequest[] = []
  const arrivals = new EventEmitter()
  let used = 0

  async function replyTo(request: MockRequest, path: string): Promise<Reply> {
    request.refused = dialect.route.test(path) ? brokenRule(provider, request.body) : `no such route: ${path}`
    if (request.refused) return { error: { status: 400, message: request.refused } }
    if (!Array.isArray(replies)) return replies(request)
    return replies[used++] ?? { error: { status: 400, message: `The mock has only ${replies.length} replies.` } }
  }

  async function handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const steps = new EventEmitter()
    const released = once(steps, 'release')
    let ended = false
    const closed = new Promise<Awaited<MockRequest['closed']>>((resolve) => {
      response.on('close', () => resolve({ byClient: !ended, at: performance.now() }))
    })
    const body = (await json(incoming)) as MockRequest['body']
    const request: MockRequest = {
      index: requests.length,
      headers: incoming.headers,
      body,
      text: JSON.stringify(body),
      at: performance.now(),
      held: once(steps, 'held'),
      release: () => void steps.emit('release'),
      closed,
    }
    requests.push(request)
    const pending = replyTo(request, incoming.url ?? '')
    arrivals.emit(String(request.index), request)
    const answer = await pending
    const reply = typeof answer === 'string' ? { text: answer } : answer

    await send(dialect, reply, body, response, () => {
      steps.emit('held')
      return Promise.race([released, closed])
    })
    ended = true
    // Ending the socket, unlike destroying it, first delivers what was written.
    if (reply.reset) response.socket?.end()
    else response.end()
  }

  const server = createServer((incoming, response) => {
    handle(incoming, response).catch((error) => {
      if (!response.headersSent) response.writeHead(400)
      response.end(JSON.stringify(dialect.error(400, `The mock failed: ${error}`)))
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${dialect.basePath}`

  return {
    url,
    modelId: dialect.modelId,
    model: dialect.model(url, dialect.modelId),
    requests,
    request: async (index) => requests[index] ?? (await once(arrivals, String(index)))[0],
    assertAppendOnly() {
      for (const { index, body, refused } of requests) {
        if (refused) throw new Refusal(`Request ${index} was refused: ${refused}`)
        if (index > 0) assertExtends(provider, requests[index - 1]?.body, body)
      }
    },
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve())
        server.closeAllConnections()
      }),
  }
}

async function send(
  dialect: Dialect,
  reply: ReplyOptions,
  body: unknown,
  response: ServerResponse,
  hold: () => Promise<unknown>,
): Promise<void> {
  if (reply.error) {
    if (reply.hold !== undefined) await hold()
    response.writeHead(reply.error.status, { 'content-type': 'application/json', ...reply.error.headers })
    const content = reply.error.body ?? errorBody(dialect, reply.error)
    response.write(typeof content === 'string' ? content : JSON.stringify(content))
    return
  }
  const { events, holdAt = Number.POSITIVE_INFINITY } = plan(dialect, reply, body)
  const watch = dialect.watch?.(body)
  const write = (event: unknown): void => {
    if (response.destroyed) return
    if (typeof event === 'string') return void response.write(`data: ${event}\n\n`)
    watch?.(event)
    const { type } = event as { type?: string }
    response.write(`${type ? `event: ${type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
  events.slice(0, holdAt).forEach(write)
  if (reply.hold !== undefined) await hold()
  events.slice(holdAt).forEach(write)
}
