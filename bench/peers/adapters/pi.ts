// pi-agent-core's Agent. History is `agent.state.messages`; the shell is the coding agent's bash tool.
import { tmpdir } from 'node:os'
import { Agent, type AgentMessage, type AgentTool } from '@earendil-works/pi-agent-core'
import { createModels, createProvider } from '@earendil-works/pi-ai'
import { openAICompletionsApi } from '@earendil-works/pi-ai/api/openai-completions.lazy'
import type { Run, ShellTool, StartOptions, Tool } from '../types.ts'
import { type Args, anyObject, neverAborted, shared } from './common.ts'
import { mockModels } from './pi-provider.ts'

export const shellTool: ShellTool = { name: 'bash', args: (command) => ({ command }) }

const toTool = ({ name, execute }: Tool): AgentTool => ({
  name,
  label: name,
  description: name,
  parameters: anyObject,
  execute: async (_id, args, signal) => ({
    content: [{ type: 'text', text: await execute(args as Args, signal ?? neverAborted) }],
    details: {},
  }),
})

const setup = shared(({ url, tools }) => ({
  ...mockModels(url, { createModels, createProvider, openAICompletionsApi }),
  tools: tools.map(toTool),
}))

export function start(options: StartOptions): Run {
  const { model, models, tools } = setup(options)
  const agent = new Agent({
    initialState: { model, tools, messages: (options.history ?? []) as AgentMessage[] },
    streamFn: models.streamSimple.bind(models),
  })
  agent.subscribe((event) => {
    if (event.type === 'message_update' && event.assistantMessageEvent.type === 'text_delta') {
      options.onDelta(event.assistantMessageEvent.delta)
    }
  })

  async function run() {
    if (options.shell) {
      const { createBashTool } = await import('@earendil-works/pi-coding-agent')
      agent.state.tools = [...tools, createBashTool(tmpdir())]
    }
    await agent.prompt(options.prompt)
    if (agent.state.errorMessage) throw new Error(agent.state.errorMessage)
  }

  return { done: run(), abort: () => agent.abort(), history: () => agent.state.messages }
}
