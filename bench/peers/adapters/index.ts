/** Built-in adapters (`<name>.ts` in this folder) and the packages each one measures, main package first. */
export const builtIn: Record<string, string[]> = {
  floor: [],
  provider: ['@ai-sdk/openai-compatible'],
  belay: [],
  'belay-ai-sdk': ['@ai-sdk/openai-compatible'],
  pi: ['@earendil-works/pi-agent-core', '@earendil-works/pi-ai', '@earendil-works/pi-coding-agent'],
  'pi-durable': ['@earendil-works/pi-durable', '@earendil-works/pi-ai'],
  ai: ['ai', '@ai-sdk/openai-compatible'],
  'ai-ui': ['ai', '@ai-sdk/openai-compatible'],
  'openai-agents': ['@openai/agents', 'openai'],
  langchain: ['langchain', '@langchain/core', '@langchain/langgraph', '@langchain/openai'],
}
