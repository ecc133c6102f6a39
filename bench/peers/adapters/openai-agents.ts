// OpenAI Agents SDK over chat completions. History is `result.history`; the shell is a local SandboxAgent's.
import {
  Agent,
  type AgentInputItem,
  OpenAIChatCompletionsModel,
  Runner,
  setTracingDisabled,
  tool,
  user,
} from '@openai/agents'
import OpenAI from 'openai'
import type { Run, ShellTool, StartOptions, Tool } from '../types.ts'
import { type Args, anyObject, MAX_STEPS, neverAborted, shared } from './common.ts'

setTracingDisabled(true)

export const shellTool: ShellTool = { name: 'exec_command', args: (cmd) => ({ cmd }) }

const toTool = ({ name, execute }: Tool) =>
  tool({
    name,
    description: name,
    parameters: anyObject,
    strict: false,
    execute: (args, _context, details) => execute(args as Args, details?.signal ?? neverAborted),
  })

const setup = shared(async ({ url, tools, shell }) => {
  const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL: url, apiKey: 'mock' }), 'mock')
  const config = { name: 'bench', model, tools: tools.map(toTool) }
  if (!shell) return { agent: new Agent(config), runner: new Runner({ tracingDisabled: true }) }

  const sandbox = await import('@openai/agents/sandbox')
  const { UnixLocalSandboxClient } = await import('@openai/agents/sandbox/local')
  return {
    agent: new sandbox.SandboxAgent({ ...config, capabilities: [sandbox.shell()] }),
    runner: new Runner({ tracingDisabled: true, sandbox: { client: new UnixLocalSandboxClient() } }),
  }
})

export function start(options: StartOptions): Run {
  const controller = new AbortController()
  const input = [...((options.history ?? []) as AgentInputItem[]), user(options.prompt)]
  const started = setup(options).then(({ agent, runner }) =>
    runner.run(agent, input, { stream: true, signal: controller.signal, maxTurns: MAX_STEPS }),
  )

  async function run() {
    const result = await started
    for await (const event of result) {
      if (event.type === 'raw_model_stream_event' && event.data.type === 'output_text_delta') {
        options.onDelta(event.data.delta)
      }
    }
    await result.completed
  }

  return { done: run(), abort: () => controller.abort(), history: async () => (await started).history }
}
