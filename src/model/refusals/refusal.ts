import { messageOf } from '../../messages/index.ts'
import type { Failure } from '../failure.ts'
import { saysOverflow } from '../overflow.ts'

/** A provider's verdict that a request is invalid. */
export interface Refusal {
  /** What the turn fails with if no other form of the request is accepted. */
  failure: Failure
  /** All that the provider said. */
  words: string
  /** The request had too many bytes, which only leaving out files can help. */
  tooLarge: boolean
}

/** Rewording a request to get it past these would be wrong, or useless. */
const POLICY_OR_ACCOUNT =
  /content.?(filter|polic|management|exists risk)|usage polic|moderation|safety|flagged|prohibited|inappropriate|guardrail|data.?inspection|api.?key|billing|quota|credit|rate.?limit/i
/** llama.cpp answers these with HTTP 500. */
const TEMPLATE_OR_MEDIA =
  /jinja|chat template|roles must alternate|(role|input) (is )?not supported|failed to (load|decode) (image|audio)/i
/** OpenRouter answers this with HTTP 404. */
const NO_ENDPOINT = /\bsupports? (\w+ )?(image|file|audio|video|tool)/i

/** The refusal that a failure amounts to, if it is one. */
export function refusalOf(failure: Failure): Refusal | undefined {
  const { code, cause, detail } = failure
  const { name, responseBody = '' } = Object(cause)
  // Some servers quote the request in the body, so only the message can say that the cause is a policy.
  if (POLICY_OR_ACCOUNT.test(`${messageOf(cause)} ${Object(cause).code}`) || isPolicyCode(responseBody))
    return undefined
  const words = `${detail} ${responseBody}`
  const tooLarge = code === 'context-overflow' && detail.startsWith('HTTP 413') && !saysOverflow(words)
  if (tooLarge || code === 'model-rejected' || name === 'AI_UnsupportedFunctionalityError') {
    return { failure, words, tooLarge }
  }
  const isMisfiled =
    (code === 'model-unavailable' && TEMPLATE_OR_MEDIA.test(words)) ||
    (code === 'model-not-found' && NO_ENDPOINT.test(words))
  return isMisfiled ? { failure: { ...failure, code: 'model-rejected' }, words, tooLarge } : undefined
}

function isPolicyCode(body: string): boolean {
  return /"(code|type|status)":\s*"[^"]*(content.?(filter|polic)|moderation|inspection|safety)/i.test(body)
}

/** Whether two refusals say the same, apart from request ids and times. */
export function saysTheSame(one: Refusal, other: Refusal): boolean {
  const gist = ({ words }: Refusal): string => words.replace(/[\w:+-]{8,}/g, (word) => (/\d/.test(word) ? '' : word))
  return gist(one) === gist(other)
}
