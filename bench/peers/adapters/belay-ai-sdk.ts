// Belay on the same provider package as `provider`.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { starter } from './belay-run.ts'

export { shellTool } from './belay-run.ts'

export const start = starter((baseURL) => createOpenAICompatible({ name: 'mock', baseURL }).chatModel('mock'))
