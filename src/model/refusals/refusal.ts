import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import type { Failure } from '../failure.ts'
import { saysOverflow } from '../overflow.ts'
import { filesIn } from './items.ts'
import { verdictOf } from './verdict.ts'

/** A provider's verdict that a request is invalid. */
export interface Refusal {
  /** What the turn fails with if no other form of the request is accepted. */
  failure: Failure
  /** All that the provider said. */
  words: string
  /** The same, without what it quotes of the request. */
  verdict: string
  /** The request had too many bytes, which only leaving out files can help. */
  tooLarge: boolean
}

/** Rewording a request to get it past these would be wrong, or useless. */
const POLICY =
  /content.?(filter|polic|management|exists risk)|usage polic|moderation|safety|unsafe|sensitive content|high risk|flagged|prohibited|inappropriate|guardrail|data.?inspection/i
const ACCOUNT =
  /api.?key|billing|quota|credit|budget has|rate.?limit|(account|organi[sz]ation).{0,30}(disabled|suspended|deactivated)/i
/** The statuses that call a request invalid. Others, such as 407 and 451, are about who is asking. */
const INVALID = /^HTTP (400|406|415|422)\b/
/** Local servers answer these with HTTP 500, or with an error event that has no status. */
const TEMPLATE = /jinja|chat template|roles must alternate|(role|input) (is )?not supported/i
const MEDIA =
  /(not support|unsupported|missing|fail|cannot|unable|invalid).{0,40}(image|audio|vision|multimodal)|(image|audio|vision|multimodal).{0,40}(not supported|unsupported)/i
/** OpenRouter answers this with HTTP 404. */
const NO_ENDPOINT = /\bsupports? (\w+ )?(image|file|audio|video|tool)/i

/** The refusal that a failure of `call` amounts to, if it is one. */
export function refusalOf(failure: Failure, call: LanguageModelV3CallOptions): Refusal | undefined {
  const { code, cause, detail } = failure
  const { name, responseBody = '' } = Object(cause)
  const words = `${detail} ${responseBody}`
  const tooLarge = code === 'context-overflow' && detail.startsWith('HTTP 413') && !saysOverflow(words)
  const isPlain =
    tooLarge || (code === 'model-rejected' && INVALID.test(detail)) || name === 'AI_UnsupportedFunctionalityError'
  const isMisfiled =
    (code === 'model-unavailable' && (TEMPLATE.test(words) || (MEDIA.test(words) && hasFiles(call)))) ||
    (code === 'model-not-found' && NO_ENDPOINT.test(words))
  if (!isPlain && !isMisfiled) return undefined

  const verdict = verdictOf(cause, call)
  if (POLICY.test(verdict) || ACCOUNT.test(verdict)) return undefined
  return { failure: isMisfiled ? { ...failure, code: 'model-rejected' } : failure, words, verdict, tooLarge }
}

function hasFiles({ prompt }: LanguageModelV3CallOptions): boolean {
  return prompt.some((message) => [...filesIn(message)].length > 0)
}

/** Whether two refusals say the same, apart from request ids and times. */
export function saysTheSame(one: Refusal, other: Refusal): boolean {
  const gist = ({ words }: Refusal): string => words.replace(/[\w:+-]{8,}/g, (word) => (/\d/.test(word) ? '' : word))
  return gist(one) === gist(other)
}
