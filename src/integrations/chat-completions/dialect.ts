// Three fields of a request are required by some servers and refused by others. A refusal that names one says which
// kind of server this is. Nothing of the conversation is left out here: that is for the agent to do, and to tell.

export interface Dialect {
  /** Whether `stream_options` asks for the usage. */
  asksForUsage: boolean
  limitField: 'max_tokens' | 'max_completion_tokens'
  needsReasoning: boolean
}

export const USUAL_DIALECT: Dialect = { asksForUsage: true, limitField: 'max_tokens', needsReasoning: false }

const WANTS_REASONING =
  /(missing|must|required).{0,40}reasoning_content|reasoning_content.{0,60}(missing|must be passed|required)/i

/** The dialect to try after a refusal with this body, if there is one. Each field changes once, so the tries end. */
export function dialectAfter(refusal: string, tried: Dialect): Dialect | undefined {
  if (tried.asksForUsage && /stream_options|include_usage/.test(refusal)) return { ...tried, asksForUsage: false }
  if (tried.limitField === 'max_tokens' && /use\W+max_completion_tokens/i.test(refusal))
    return { ...tried, limitField: 'max_completion_tokens' }
  if (!tried.needsReasoning && WANTS_REASONING.test(refusal)) return { ...tried, needsReasoning: true }
  return undefined
}
