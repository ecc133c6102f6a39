import { defineTool, type Tool } from '../../executor/index.ts'
import { callsIn, contentText, type Message, mayHaveRun, partsOf } from '../../messages/index.ts'
import type { Agent } from '../agent.ts'
import { waitingSubAgent } from './parent.ts'

const LISTED_CALLS = 20
const ARGS_CHARS = 200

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
    subAgents: [agent],
    async execute({ prompt }) {
      const history = waitingSubAgent()
      const run = agent.run(history ? undefined : prompt, { history, isResumable: true })
      const { status, text, error, cause, usage, messages, output, finishReason } = await run.result
      // The executor gives such a call no result, and makes it again once there is an answer.
      if (status === 'waiting') return ''
      const details = { usage }
      if (output !== undefined) return { content: JSON.stringify(output), details }
      const cutOff = finishReason === 'length' || finishReason === 'content-filter'
      const caveat = cutOff ? `[The sub-agent's report was cut off: ${finishReason}.]` : ''
      if (status === 'completed') return { content: lines(text, caveat), details }
      // Where its caller was stopped, the executor records the call as aborted.
      if (cause?.source === 'parent') return { content: lines(text, callsSoFar(messages)), details }
      if (status === 'terminated' || cause?.source === 'stop-when') {
        const results = messages
          .slice(-1)
          .flatMap((step) => partsOf(step, 'tool').map(({ content }) => contentText(content)))
        const note = cause ? "[The sub-agent's stop condition ended it before it had reported.]" : ''
        return { content: lines(text, ...results, note), details }
      }
      const problem = `The sub-agent failed: ${error?.message ?? cause?.reason ?? 'it used up its steps'}`
      return {
        content: lines(problem, text && `Its last words:\n${text}`, callsSoFar(messages)),
        details,
        isError: true,
      }
    },
  })
}

/** A sub-agent that was cut short never reported, so its caller must hear what it may have changed. */
function callsSoFar(messages: readonly Message[]): string {
  const calls = callsIn(messages).filter(mayHaveRun)
  if (calls.length === 0) return ''
  const listed = calls
    .slice(-LISTED_CALLS)
    .map(({ name, args, status }) => `- ${name} (${status}) ${JSON.stringify(args).slice(0, ARGS_CHARS)}`)
  const which = calls.length > LISTED_CALLS ? `The last ${LISTED_CALLS} of its ${calls.length} calls` : 'Its calls'
  return lines(`${which}:`, ...listed)
}

function lines(...texts: string[]): string {
  return texts.filter(Boolean).join('\n')
}
