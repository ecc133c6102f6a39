// `streamText` settings for both AI SDK adapters.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { isStepCount, jsonSchema, tool } from 'ai'
import type { Tool } from '../types.ts'
import { type Args, anyObject, MAX_STEPS, neverAborted, shared } from './common.ts'

const toTool = ({ execute }: Tool) =>
  tool({
    inputSchema: jsonSchema<Args>(anyObject),
    execute: (args, { abortSignal }) => execute(args, abortSignal ?? neverAborted),
  })

export const settings = shared(({ url, tools }) => ({
  model: createOpenAICompatible({ name: 'mock', baseURL: url }).chatModel('mock'),
  tools: Object.fromEntries(tools.map((each) => [each.name, toTool(each)])),
  stopWhen: isStepCount(MAX_STEPS),
}))
