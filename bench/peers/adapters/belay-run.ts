// Belay with its defaults, on a given model. History is `result.messages`.
import { Agent, defineTool, type LanguageModel, type Message } from '../../../dist/exports/core.js'
import type { Run, ShellTool, StartOptions, Tool } from '../types.ts'
import { anyObject, shared } from './common.ts'

export const shellTool: ShellTool = { name: 'shell', args: (command) => ({ command }) }

const toTool = ({ name, execute }: Tool) =>
  defineTool({ name, description: name, parameters: anyObject, execute: (args, { signal }) => execute(args, signal) })

export function starter(modelAt: (url: string) => LanguageModel): (options: StartOptions) => Run {
  const agentFor = shared(({ url, tools }) => new Agent({ model: modelAt(url), tools: tools.map(toTool) }))
  return (options) => start(agentFor(options), options)
}

function start(agent: Agent, options: StartOptions): Run {
  const controller = new AbortController()
  let messages: Message[] = []

  async function work(): Promise<void> {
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
