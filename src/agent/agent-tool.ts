import { defineTool, type Tool } from '../executor/index.ts'
import type { Agent } from './agent.ts'

export interface AgentToolOptions {
  /** The agent's name by default. */
  name?: string
  description: string
  /** None by default. */
  timeoutMs?: number
  siblingAbort?: boolean
}

/**
 * An agent as a tool of another. It shares its caller's stops, permissions, usage and undo record.
 *
 * @example
 * const lead = new Agent({ model, tools: [agentTool(researcher, { description: 'Researches one question' })] })
 */
export function agentTool<Context>(
  agent: Agent<Context>,
  options: AgentToolOptions,
): Tool<{ prompt: string }, Context> {
  const {
    name = agent.options.name ?? 'agent',
    description,
    timeoutMs = Number.POSITIVE_INFINITY,
    siblingAbort,
  } = options
  const readOnly = (agent.options.tools ?? []).every((tool) => tool.readOnly === true)
  return defineTool({
    name,
    description,
    parameters: {
      type: 'object',
      properties: { prompt: { type: 'string', description: 'The whole task. The agent sees nothing else.' } },
      required: ['prompt'],
      additionalProperties: false,
    },
    readOnly,
    exclusive: !readOnly,
    timeoutMs,
    siblingAbort,
    delegates: true,
    async execute({ prompt }) {
      const { status, text, error, usage } = await agent.run(prompt).result
      if (status !== 'failed' && status !== 'max-steps') return { content: text, details: { usage } }
      const problem = `The sub-agent failed: ${error?.message ?? 'it used up its steps.'}`
      return { content: text ? `${problem}\nIts last words:\n${text}` : problem, details: { usage }, isError: true }
    },
  })
}
