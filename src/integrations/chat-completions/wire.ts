// What servers send. No two send quite the same, so every field may be missing or null.

import type { JSONObject } from '@ai-sdk/provider'

type Maybe<T> = T | null | undefined

export interface Chunk {
  id?: Maybe<string>
  model?: Maybe<string>
  choices?: Maybe<Choice[]>
  usage?: Maybe<Usage>
  x_groq?: Maybe<{ usage?: Maybe<Usage>; error?: unknown }>
  error?: unknown
  /** With `object: 'error'`, the chunk itself is the error. */
  object?: Maybe<string>
}

export interface Choice {
  index?: Maybe<number>
  delta?: Maybe<Delta>
  /** In place of `delta`, from a server that does not stream. */
  message?: Maybe<Delta>
  finish_reason?: Maybe<string>
  usage?: Maybe<Usage>
  error?: unknown
}

export interface Delta {
  content?: Maybe<string | ContentItem[]>
  refusal?: Maybe<string>
  reasoning_content?: Maybe<string>
  reasoning?: Maybe<string>
  reasoning_details?: Maybe<ReasoningDetail[]>
  tool_calls?: Maybe<CallDelta[]>
  /** The older form of one call. */
  function_call?: CallDelta['function']
  /** Gemini's thought signature. */
  extra_content?: Maybe<JSONObject>
}

/** Mistral's reasoning models send their content as a list of these. */
export interface ContentItem {
  text?: Maybe<string>
  thinking?: Maybe<string | ContentItem[]>
}

/** OpenRouter's form of reasoning, which can hold a signature or encrypted data. */
export interface ReasoningDetail extends JSONObject {
  type?: string
  index?: number
  text?: string
  summary?: string
}

export interface CallDelta {
  index?: Maybe<number>
  id?: Maybe<string>
  function?: Maybe<{ name?: Maybe<string>; arguments?: Maybe<string | JSONObject> }>
  extra_content?: Maybe<JSONObject>
}

export interface Usage {
  prompt_tokens?: Maybe<number>
  completion_tokens?: Maybe<number>
  prompt_tokens_details?: Maybe<{ cached_tokens?: Maybe<number>; cache_write_tokens?: Maybe<number> }>
  completion_tokens_details?: Maybe<{ reasoning_tokens?: Maybe<number> }>
  /** DeepSeek's and Kimi's names for `cached_tokens`. */
  prompt_cache_hit_tokens?: Maybe<number>
  cached_tokens?: Maybe<number>
}
