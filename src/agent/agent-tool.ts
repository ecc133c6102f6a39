import { defineTool, type Tool } from '../executor/index.ts'
import { contentText, partsOf } from '../messages/index.ts'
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
      const { status, text, error, cause, usage, messages, output } = await agent.run(prompt).result
      const details = { usage }
      if (output !== undefined) return { content: JSON.stringify(output), details }
      // Where its caller was stopped, the executor records the call as aborted.
      if (status === 'completed' || cause?.source === 'parent') return { content: text, details }
      if (status === 'terminated') {
        const results = messages
          .slice(-1)
          .flatMap((step) => partsOf(step, 'tool').map(({ content }) => contentText(content)))
        return { content: [text, ...results].filter(Boolean).join('\n'), details }
      }
      const problem = `The sub-agent failed: ${error?.message ?? cause?.reason ?? 'it used up its steps'}`
      return { content: text ? `${problem}\nIts last words:\n${text}` : problem, details, isError: true }
    },
  })
}
