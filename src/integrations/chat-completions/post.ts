// Sends a request with Node's own HTTP client. Unlike `fetch`, it has no time limit of its own, so the agent's holds.

import type { IncomingMessage } from 'node:http'
import { APICallError } from '@ai-sdk/provider'
import { type Endpoint, withoutKeys } from './options.ts'
import { agentThrough, proxyFor } from './proxy.ts'

const MAX_REDIRECTS = 5
const MAX_ERROR_LENGTH = 64_000
/** Another origin gets only these, since any other header may hold a key. */
const PUBLIC_HEADERS = ['content-type', 'accept', 'user-agent']

/** Resolves with a successful response. It rejects with the AI SDK's `APICallError`, or the signal's reason. */
export async function post(
  endpoint: Endpoint,
  body: string,
  signal: AbortSignal | undefined,
): Promise<IncomingMessage> {
  for (let redirects = 0; ; redirects++) {
    const response = await send(endpoint, body, signal)
    const { statusCode = 0, headers } = response
    if (statusCode >= 200 && statusCode < 300) return response
    const target =
      headers.location && URL.canParse(headers.location, endpoint.url.href) && new URL(headers.location, endpoint.url)
    // The other redirects turn a POST into a GET.
    if (!target || ![307, 308].includes(statusCode) || redirects === MAX_REDIRECTS)
      throw await refusalOf(endpoint, response)
    response.destroy()
    const kept = Object.entries(endpoint.headers).filter(
      ([name]) => target.origin === endpoint.url.origin || PUBLIC_HEADERS.includes(name),
    )
    endpoint = { ...endpoint, url: target, headers: Object.fromEntries(kept) }
  }
}

async function send(endpoint: Endpoint, body: string, signal: AbortSignal | undefined): Promise<IncomingMessage> {
  const { url, headers } = endpoint
  const proxy = endpoint.agent ? undefined : proxyFor(url)
  const agent = proxy ? await agentThrough(proxy, url) : endpoint.agent
  // Importing these as modules would also load all of `fetch`, which takes longer than the rest of a first reply.
  const client = process.getBuiltinModule(
    url.protocol === 'https:' ? 'node:https' : 'node:http',
  ) as typeof import('node:http')
  signal?.throwIfAborted()

  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined
    const request = client.request(url, { method: 'POST', headers, agent })
    const abort = (): void => {
      ;(response ?? request).destroy(signal?.reason)
      reject(signal?.reason)
    }
    signal?.addEventListener('abort', abort)
    request.on('close', () => signal?.removeEventListener('abort', abort))
    request.on('response', (arrived) => {
      // Its reader may be yet to listen when it fails.
      response = arrived.on('error', () => {})
      resolve(response)
    })
    request.on('error', (cause: NodeJS.ErrnoException) => {
      if (response || signal?.aborted) return
      // The server closed an idle connection just as it was taken up again.
      if (request.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(cause.code ?? ''))
        return resolve(send(endpoint, body, signal))
      const message = `${cause.message || cause.code}${proxy ? `, through the proxy ${proxy.host}` : ''}`
      reject(new APICallError({ message, url: addressOf(url), requestBodyValues: undefined, cause, isRetryable: true }))
    })
    request.end(body)
  })
}

async function refusalOf(endpoint: Endpoint, response: IncomingMessage): Promise<APICallError> {
  let responseBody = ''
  try {
    for await (const text of response.setEncoding('utf8')) {
      responseBody += text
      if (responseBody.length > MAX_ERROR_LENGTH) break
    }
  } catch {
    // The status is still worth reporting.
  }
  responseBody = withoutKeys(responseBody, endpoint)
  const { statusCode, statusMessage, headers } = response
  const data = errorIn(responseBody)
  const moved = headers.location && `HTTP ${statusCode}: it has moved to ${headers.location.replace(/\?.*/s, '')}`
  return new APICallError({
    message: data?.error.message ?? moved ?? statusMessage ?? `HTTP ${statusCode}`,
    url: addressOf(endpoint.url),
    requestBodyValues: undefined,
    statusCode,
    responseHeaders: headersOf(response),
    responseBody,
    data,
  })
}

/** The body, if it has OpenAI's shape. Gemini puts that in a list. */
function errorIn(body: string): { error: { message: string } } | undefined {
  try {
    const [data] = [JSON.parse(body)].flat()
    return typeof data.error.message === 'string' ? data : undefined
  } catch {
    return undefined
  }
}

export function headersOf({ headers }: IncomingMessage): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]))
}

/** Without the query and credentials, which may hold a key. */
function addressOf({ origin, pathname }: URL): string {
  return origin + pathname
}
