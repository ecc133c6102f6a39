// LangChain's createAgent with an in-memory checkpointer. History is the thread id.
import { randomUUID } from 'node:crypto'
import { MemorySaver } from '@langchain/langgraph'
import { ChatOpenAI } from '@langchain/openai'
import { createAgent, tool } from 'langchain'
import type { Run, StartOptions, Tool } from '../types.ts'
import { type Args, anyObject, MAX_STEPS, neverAborted, shared } from './common.ts'

const toTool = ({ name, execute }: Tool) =>
  tool((args, { signal }) => execute(args as Args, signal ?? neverAborted), {
    name,
    description: name,
    schema: anyObject,
  })

const agentFor = shared(({ url, tools }) =>
  createAgent({
    model: new ChatOpenAI({ model: 'mock', apiKey: 'mock', configuration: { baseURL: url } }),
    tools: tools.map(toTool),
    checkpointer: new MemorySaver(),
  }),
)

export function start(options: StartOptions): Run {
  const controller = new AbortController()
  const thread_id = (options.history as string | undefined) ?? randomUUID()

  async function run() {
    const stream = await agentFor(options).stream(
      { messages: [{ role: 'user', content: options.prompt }] },
      // One step is two graph nodes: the model and the tools.
      { streamMode: 'messages', signal: controller.signal, recursionLimit: 2 * MAX_STEPS, configurable: { thread_id } },
    )
    for await (const [message] of stream) {
      if (message.type === 'ai' && message.text) options.onDelta(message.text)
    }
  }

  return { done: run(), abort: () => controller.abort(), history: () => thread_id }
}
