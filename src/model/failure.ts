import { messageOf } from '../messages/index.ts'
import type { LanguageModel } from './model.ts'
import { saysOverflow } from './overflow.ts'
import { retryAfterMs } from './retry-after.ts'

/** Each error code: whether another try can help, what happened, and what to do about it. */
export const FAILURES = {
  'model-auth': { retry: false, what: 'has no valid key', advice: 'Check the API key and what it may use.' },
  'model-not-found': { retry: false, what: 'was not found', advice: 'Check the model id and the base URL.' },
  'quota-exceeded': { retry: false, what: 'is out of quota', advice: "Check the account's billing and limits." },
  'context-overflow': {
    retry: false,
    what: 'cannot take a conversation this long',
    advice: 'Shorten the prompt, undo a turn, start a new conversation, or use a model with a larger context window.',
  },
  'model-rejected': {
    retry: false,
    what: 'refused the request',
    advice:
      'Check the input and the model options. If an earlier message is the cause, undo its turn or start a new session.',
  },
  'model-error': { retry: false, what: 'failed', advice: 'Check the input and how the model is set up.' },
  'rate-limited': { retry: true, what: 'is rate limited', advice: 'Try again later.' },
  'model-unavailable': { retry: true, what: 'is unavailable', advice: 'Try again later.' },
  'model-unreachable': {
    retry: true,
    what: 'could not be reached',
    advice: 'Check the base URL, the network, and that the server is running.',
  },
  'stream-truncated': {
    retry: true,
    what: 'broke off its reply',
    advice: 'Try again. If it keeps happening, check the base URL and any proxy.',
  },
  'stream-malformed': {
    retry: true,
    what: 'sent a reply that cannot be read',
    advice: "Check that the server at the base URL speaks this provider's API.",
  },
  'reply-failed': { retry: true, what: 'gave up on its reply', advice: 'Try again, or reword the prompt.' },
  'stream-stalled': {
    retry: true,
    what: 'stopped answering',
    advice: 'Try again. For a slow model, raise stallTimeoutMs, which is --stall-timeout on the command line.',
  },
  'fetch-timeout': {
    retry: true,
    what: "was silent for longer than Node's fetch waits",
    advice:
      'That limit is 300 s by default, whatever stallTimeoutMs is. Give the provider a fetch whose undici dispatcher has headersTimeout and bodyTimeout set to 0.',
  },
  'reply-too-long': {
    retry: false,
    what: 'did not end its reply',
    advice: 'It may be repeating itself. Reword the prompt, or set maxOutputTokens if the reply has to be longer.',
  },
} as const

export interface Failure {
  code: keyof typeof FAILURES
  /** In the provider's words, where it had any. */
  detail: string
  /** How long the provider asked us to wait. */
  retryAfterMs?: number
  /** The provider had accepted the request, and may charge for it. */
  midStream: boolean
  cause?: unknown
}

/** The fields read from the AI SDK's errors and from providers' error events. Any of them may be missing. */
interface ProviderError {
  name?: string
  type?: string
  code?: unknown
  url?: string
  statusCode?: number
  isRetryable?: boolean
  responseHeaders?: Record<string, string>
  responseBody?: string
  data?: unknown
  cause?: unknown
}

const SPENT_QUOTA =
  /insufficient[_ ](quota|balance)|enforced_spend_limit_reached|credit balance is too low|exceeded_current_quota_error|billing_hard_limit_reached|usage_limit_reached|specified API usage limits|budget has been exceeded|arrearage/i
const BAD_KEY = /API_KEY_INVALID|API key not valid|(incorrect|invalid) API key/i
/** Groq's 400 for a call that its model wrote badly. The request was valid, and the next reply may be too. */
const BAD_GENERATION = /tool_use_failed|output_parse_failed/
const WEB_PAGE = /^\s*<(!doctype )?html/i
/** For an error event, which has no status. Bedrock says "too many tokens" when it throttles. */
const THROTTLED = /rate[ _-]?limit|too many requests|throttl|too many tokens, please wait/i
const FETCH_TIMEOUTS: unknown[] = ['UND_ERR_HEADERS_TIMEOUT', 'UND_ERR_BODY_TIMEOUT']
const MAX_CAUSES = 5

/** The status that goes with the code or type of an error event, which arrives after HTTP 200. */
const EVENT_STATUS: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
  billing_error: 402,
  request_too_large: 413,
  rate_limit_error: 429,
  rate_limit_exceeded: 429,
}

const DETAIL_LIMIT = 500

export function truncated(): Failure {
  return { code: 'stream-truncated', detail: 'the stream ended early', midStream: true }
}

export function stalled(ms: number): Failure {
  return { code: 'stream-stalled', detail: `nothing came for ${ms} ms`, midStream: true }
}

export function onlyKeptAlive(ms: number): Failure {
  return { code: 'stream-stalled', detail: `only keep-alives came for ${ms} ms`, midStream: true }
}

export function endless(limit: number): Failure {
  return { code: 'reply-too-long', detail: `it was cut off at ${limit} characters`, midStream: true }
}

/** OpenAI's package uses the Responses API, which many servers that call themselves compatible lack or get wrong. */
export function withApiHint(failure: Failure, { provider, modelId }: LanguageModel): Failure {
  const { url = '', statusCode = 0 }: ProviderError = Object(failure.cause)
  const unsupported = failure.code === 'stream-malformed' || [404, 405, 501].includes(statusCode)
  if (provider !== 'openai.responses' || !unsupported || url.startsWith('https://api.openai.com/')) return failure
  const hint = `if this server is not OpenAI's, use Chat Completions: --model openai-compatible/${modelId}`
  return { ...failure, detail: `${failure.detail}; ${hint}` }
}

/** Makes sense of whatever a provider's package threw or streamed as an error. */
export function classify(thrown: unknown, streaming: boolean): Failure {
  const error: ProviderError = Object(thrown)
  const timeout = fetchTimeoutIn(error)
  if (timeout) return { code: 'fetch-timeout', detail: messageOf(timeout), midStream: true, cause: thrown }

  const midStream = streaming || error.statusCode === 200
  const status = statusOf(error)
  const said = messageOf(thrown)
  const text = `${said} ${error.code} ${error.type} ${error.responseBody}`
  const code = codeOf(error, status, text, midStream)

  // A parse error quotes the whole event, over several lines.
  const words = (code === 'stream-malformed' ? (said.split('\n')[0] ?? '') : withBody(said, error)).slice(
    0,
    DETAIL_LIMIT,
  )
  const where = code === 'model-unreachable' || code === 'model-not-found' ? addressOf(error.url) : undefined
  return {
    code,
    detail: [status && `HTTP ${status}`, where, words.replace(/[.\s]+$/, '')].filter(Boolean).join(': '),
    retryAfterMs: retryAfterMs(error.responseHeaders, text),
    midStream,
    cause: thrown,
  }
}

/** Packages wrap the error of `fetch` in up to three of their own. */
function fetchTimeoutIn(error: ProviderError, depth = 0): ProviderError | undefined {
  if (FETCH_TIMEOUTS.includes(error.code)) return error
  return error.cause && depth < MAX_CAUSES ? fetchTimeoutIn(Object(error.cause), depth + 1) : undefined
}

/** Where a package does not know the shape of an error's body, its message is only the status text. */
function withBody(said: string, { responseBody, data }: ProviderError): string {
  if (!responseBody || data !== undefined) return said
  return `${said}: ${WEB_PAGE.test(responseBody) ? 'a web page, perhaps from a proxy' : responseBody.replace(/\s+/g, ' ')}`
}

function statusOf({ statusCode, code, type = '' }: ProviderError): number | undefined {
  const candidates = [statusCode, Number(code), EVENT_STATUS[String(code)], EVENT_STATUS[type]]
  return candidates.find((status) => status !== undefined && status >= 400 && status < 600)
}

function codeOf(error: ProviderError, status: number | undefined, text: string, midStream: boolean): Failure['code'] {
  if (isParseError(error) || (status === undefined && isParseError(Object(error.cause)))) return 'stream-malformed'
  if (SPENT_QUOTA.test(text)) return 'quota-exceeded'
  if (BAD_GENERATION.test(text)) return 'reply-failed'
  if (status === 429 || (status === undefined && THROTTLED.test(text))) return 'rate-limited'
  if (status === 413 || saysOverflow(text)) return 'context-overflow'
  if (status === 401 || status === 403 || BAD_KEY.test(text) || error.name === 'AI_LoadAPIKeyError') return 'model-auth'
  if (status === 402) return 'quota-exceeded'
  if (status === 404) return 'model-not-found'
  if (status) return status === 408 || status === 409 || status >= 500 ? 'model-unavailable' : 'model-rejected'
  // In mid-stream, an Error instance comes from the connection, while the provider's error events are plain objects.
  if (midStream) return error instanceof Error ? 'stream-truncated' : 'model-unavailable'
  return error.isRetryable ? 'model-unreachable' : 'model-error'
}

function isParseError({ name }: ProviderError): boolean {
  return name === 'AI_JSONParseError' || name === 'AI_TypeValidationError'
}

/** The URL without its query and credentials, which may hold a key. */
function addressOf(url = ''): string | undefined {
  if (!URL.canParse(url)) return undefined
  const { origin, pathname } = new URL(url)
  return origin + pathname
}
