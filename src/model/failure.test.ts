import { expect, test } from 'vitest'
import { classify } from './failure.ts'

const refusal = (message: string, statusCode = 400) => classify({ message, statusCode }, false)

test.each([
  ['Anthropic', 'input length and `max_tokens` exceed context limit: 190000 + 21000 > 200000'],
  ['Bedrock', 'Input is too long for requested model.'],
  ['Cerebras', 'Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192'],
  ['Copilot', 'prompt token count of 140000 exceeds the limit of 128000'],
  ['DashScope', 'InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]'],
  ['Groq', 'Please reduce the length of the messages or completion.'],
  ['Kimi', 'Invalid request: Your request exceeded model token limit: 262144 (requested: 270000)'],
  ['llama.cpp', 'request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it'],
  ['llama.cpp', 'Context size has been exceeded.'],
  ['LM Studio', 'The number of tokens to keep from the initial prompt is greater than the context length.'],
  ['LM Studio', 'However, the model is loaded with context length of only 4096 tokens, which is not enough.'],
  ['MiniMax', 'invalid params, context window exceeds limit'],
  ['Mistral', 'Prompt contains 40000 tokens, too large for model with 32768 maximum context length'],
  ['Ollama', 'prompt too long; exceeded max context length by 100 tokens'],
  ['OpenAI', 'Input tokens exceed the configured limit of 272000 tokens.'],
  ['OpenRouter', "This endpoint's maximum context length is 131072 tokens. However, you requested about 140000"],
  ['OpenRouter', 'Input length 140000 exceeds the maximum allowed input length of 131040 tokens.'],
  ['TGI', 'Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.'],
  ['Together', "The input (9000 tokens) is longer than the model's context length (8192 tokens)."],
  ['vLLM', 'The decoder prompt (length 9000) is longer than the maximum model length of 8192.'],
  ['xAI', "This model's maximum prompt length is 131072 but the request contains 140000 tokens."],
  ['z.ai', 'Prompt exceeds max length'],
  ['z.ai', 'Prompt too long'],
  ['z.ai', 'tokens in request more than max tokens allowed'],
])('%s saying "%s" is an overflow', (_, message) => {
  expect(refusal(message).code).toBe('context-overflow')
})

test.each([
  { message: 'No', code: 'context_length_exceeded' },
  { message: 'No', type: 'exceed_context_size_error', code: 400 },
  { message: 'Provider returned error', statusCode: 400, responseBody: '{"metadata":{"raw":"prompt is too long"}}' },
])('%j is an overflow', (error) => {
  expect(classify(error, true).code).toBe('context-overflow')
})

test.each([
  ['max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens', 400, 'model-rejected'],
  ['Range of max_tokens should be [1, 8192]', 400, 'model-rejected'],
  ["Invalid 'tools[0].name': string too long. Expected a string with maximum length 64", 400, 'model-rejected'],
  ['image exceeds 5 MB maximum', 400, 'model-rejected'],
  ['Unknown parameter: context_window', 400, 'model-rejected'],
  ['Invalid value for search_context_size', 400, 'model-rejected'],
  ['context deadline exceeded', 500, 'model-unavailable'],
  ['Failed to load the model with context length 8192: out of memory', 500, 'model-unavailable'],
  ['Your plan does not include the 1M context window', 403, 'model-auth'],
  ['Input tokens per minute exceeded. Reduce the prompt length or the maximum tokens requested', 429, 'rate-limited'],
  ['Too many tokens, please wait before trying again.', undefined, 'rate-limited'],
  ['Rate limit: input tokens exceed 30000 per minute', undefined, 'rate-limited'],
  ['Your account is suspended due to insufficient balance', 429, 'quota-exceeded'],
  ['You exceeded your current quota, please check your plan. Please retry in 4s.', 429, 'rate-limited'],
])('"%s" is no overflow', (message, statusCode, code) => {
  expect(classify({ message, statusCode }, true).code).toBe(code)
})

test.each([
  ['Please try again in 41s.', 41_000],
  ['Please try again in 120ms. Visit the docs', 120],
  ['Please try again in 1m26.5s.', 86_500],
  ['Please try again in 2h3m', 7_380_000],
  ['Please retry after 3 seconds. Please go here', 3_000],
  ['Try again in 1 minute 5 seconds', 65_000],
  ['Please retry in 45.8379s.', 45_838],
  [JSON.stringify({ raw: '{"retryDelay": "7s"}' }), 7_000],
  ['Please try again in a moment', undefined],
  ['Please retry after 3 messages', undefined],
  ['The request timed out after 30s. Try again', undefined],
])('"%s" asks for a wait of %s ms', (message, ms) => {
  expect(refusal(message, 429).retryAfterMs).toBe(ms)
})
