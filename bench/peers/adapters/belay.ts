// Belay with its defaults, on the same provider package as `provider`. History is `result.messages`.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { Agent, defineTool, type Message } from '../../../dist/exports/core.js'
import type { Run, ShellTool, StartOptions, Tool } from '../types.ts'
import { anyObject, shared } from './common.ts'

export const shellTool: ShellTool = { name: 'shell', args: (command) => ({ command }) }

const toTool = ({ name, execute }: Tool) =>
  defineTool({ name, description: name, parameters: anyObject, execute: (args, { signal }) => execute(args, signal) })

const agentFor = shared(({ url, tools }) => {
  const model = createOpenAICompatible({ name: 'mock', baseURL: url }).chatModel('mock')
  return new Agent({ model, tools: tools.map(toTool) })
})

export function start(options: StartOptions): Run {
  const controller = new AbortController()
  let messages: Message[] = []

  async function work(): Promise<void> {
    let agent = agentFor(options)
    if (options.shell) {
      const { workspaceTools } = await import('../../../dist/exports/tools.js')
      agent = agent.with({ tools: [...(agent.options.tools ?? []), ...workspaceTools({ only: ['shell'] })] })
    }
    const run = agent.run(options.prompt, { history: options.history as Message[], signal: controller.signal })
    for await (const event of run) if (event.type === 'text-delta') options.onDelta(event.text)
    const result = await run.result
    messages = result.messages
    if (result.error) throw result.error
  }

  return { done: work(), abort: () => controller.abort(), history: () => messages }
}
