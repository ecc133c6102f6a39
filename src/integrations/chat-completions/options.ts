import type { Agent } from 'node:http'
import { BelayError } from '../../messages/index.ts'

export interface ChatCompletionsOptions {
  /** Such as `http://localhost:11434/v1`. Requests go to `chat/completions` below it, and keep its query. */
  baseURL: string
  /** The server's name for the model. */
  model: string
  /** Sent as a bearer token. */
  apiKey?: string | undefined
  headers?: Record<string, string | undefined> | undefined
  /** Makes the connections, as for a client certificate. With it, the environment's proxy is not used. */
  agent?: Agent | undefined
}

/** Where requests go, and what each one carries. */
export interface Endpoint {
  url: URL
  /** The names are in lower case. */
  headers: Record<string, string>
  agent: Agent | undefined
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/

export function endpointOf(options: ChatCompletionsOptions): Endpoint {
  const { baseURL, model, apiKey, headers, agent } = Object(options) as ChatCompletionsOptions
  if (typeof model !== 'string' || !model.trim()) throw invalid("model must be the server's name for a model.")
  const url = URL.canParse(baseURL) ? new URL(baseURL) : undefined
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
    throw invalid('baseURL must be an http:// or https:// address, such as http://localhost:11434/v1.')
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, '')}/chat/completions`

  const key = apiKey?.trim()
  const own = { 'content-type': 'application/json', accept: 'text/event-stream', 'user-agent': 'belay-agent' }
  return { url, agent, headers: withHeaders(own, { ...(key && { authorization: `Bearer ${key}` }), ...headers }) }
}

/** An error names the header and never its value, which may be a key. */
export function withHeaders(base: Endpoint['headers'], more: ChatCompletionsOptions['headers']): Endpoint['headers'] {
  if (!more) return base
  const headers = { ...base }
  for (const [name, value] of Object.entries(more)) {
    if (value === undefined) continue
    const what = name === 'authorization' ? 'the API key' : `the header ${JSON.stringify(name)}`
    if (!HEADER_NAME.test(name) || !HEADER_VALUE.test(value))
      throw invalid(`${what} has a character that HTTP does not allow, such as a line break.`)
    headers[name.toLowerCase()] = value
  }
  return headers
}

/** Some servers quote a wrong key in their error, and errors are printed and stored. */
export function withoutKeys(text: string, { headers }: Endpoint): string {
  const keys = Object.entries(headers).flatMap(([name, value]) =>
    /auth|key|token/.test(name) ? value.replace(/^\w+ /, '') : [],
  )
  // Local servers take any word for a key, and an error may use that word.
  return keys.filter((key) => key.length >= 8).reduce((rest, key) => rest.replaceAll(key, '[key]'), text)
}

function invalid(fault: string): BelayError {
  return new BelayError('invalid-option', `chatCompletions: ${fault}`)
}
