import { existsSync } from 'node:fs'
import { register } from 'node:module'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { LanguageModelV3 } from '@ai-sdk/provider'
import { Agent, type AgentOptions, agentTool } from '../../../agent/index.ts'
import { BelayError, messageOf } from '../../../messages/index.ts'
import { workspaceTools } from '../../../tools/index.ts'
import { DEMO_TOOLS } from '../../demo/tools.ts'
import { UsageError } from '../../exit.ts'
import type { AgentFlags } from '../flags.ts'
import { sandboxOf } from '../sandbox.ts'
import { mcpServersOf, withAllMcp } from './mcp.ts'
import { loadModel } from './models.ts'
import { SUB_AGENT_GUIDANCE, systemPrompt } from './system-prompt.ts'

const TASK =
  'Hand a self-contained piece of work to a sub-agent that has your other tools, and get its report. It sees ' +
  'nothing of this conversation, so give it the goal, what you know and what to report. Use it for wide searches ' +
  'and side jobs whose details you do not need.'

/** A model in place of the one that the flags name. */
export interface ModelOverride {
  model: LanguageModelV3
  /** It takes the place of `--context-window` even if it is absent, since that flag describes the other model. */
  contextWindow?: number | undefined
}

/** Gives the agent for a turn. It starts no MCP server again. */
export type CurrentAgent = (override?: ModelOverride) => Promise<Agent>

/** Loads the user's own agent, or else Belay's. The result is called for each turn, since MCP tools can change. */
export async function loadAgent(flags: AgentFlags, worktree: string): Promise<CurrentAgent> {
  const named = await modelOf(flags)
  if (flags.agent !== undefined) {
    if (flags.baseUrl && !named) throw new UsageError("--base-url needs --model: it cannot move an agent's own model.")
    const agent = await importAgent(resolve(flags.agent))
    const mcp = await mcpServersOf(flags, worktree)
    return async (override) => {
      const model = override?.model ?? named
      return agent.with({
        ...(await withAllMcp(agent.options, mcp)),
        ...limitsOf(flags, override),
        ...(model && { model }),
      })
    }
  }
  if (!named) {
    throw new UsageError('Choose a model with --model PROVIDER/ID or BELAY_MODEL. With no key, try --model demo.')
  }
  const sandbox = sandboxOf(flags)
  const ownSystem = await systemPrompt(worktree, sandbox)
  const ownTools = [...workspaceTools({ sandbox }), ...(flags.model === 'demo' ? DEMO_TOOLS : [])]
  const mcp = await mcpServersOf(flags, worktree)
  return async (override) => {
    const model = override?.model ?? named
    const limits = limitsOf(flags, override)
    const { tools = [], system } = await withAllMcp({ tools: ownTools, system: ownSystem }, mcp)
    const helper = new Agent({ model, tools, ...limits, system: `${system}\n\n${SUB_AGENT_GUIDANCE}` })
    const task = agentTool(helper, { name: 'task', description: TASK, siblingAbort: false })
    return new Agent({ name: 'belay', model, tools: [...tools, task], system, ...limits })
  }
}

/** An error says which file names the model, since the person did not type it. */
async function modelOf({ model, baseUrl, modelFile }: AgentFlags): Promise<LanguageModelV3 | undefined> {
  if (!model) return undefined
  return loadModel(model, baseUrl).catch((error: unknown) => {
    if (modelFile && error instanceof BelayError) error.message += ` The "model" is set in ${modelFile}.`
    throw error
  })
}

/** Only the limits that a flag sets, so that an agent's own stay in force. */
function limitsOf(
  flags: AgentFlags,
  override: ModelOverride | undefined,
): Pick<AgentOptions, 'stallTimeoutMs' | 'maxRepeats' | 'contextWindow'> {
  const { stallTimeout, maxRepeats } = flags
  const { contextWindow } = override ?? flags
  return {
    ...(stallTimeout && { stallTimeoutMs: Math.round(stallTimeout * 1000) }),
    ...(maxRepeats && { maxRepeats }),
    ...(contextWindow && { contextWindow }),
  }
}

export async function importAgent(path: string): Promise<Agent> {
  if (!existsSync(path)) throw new UsageError(`--agent names ${path}, which does not exist.`)
  register('./own-copy.js', import.meta.url)
  const module: { default?: unknown } = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new BelayError('agent-module', `Cannot load ${path}: ${messageOf(error)}`, { cause: error })
  })
  if (module.default instanceof Agent) return module.default
  const advice = "Write an ES module with: import { Agent } from 'belay-agent'; export default new Agent({ ... })"
  throw new UsageError(`${path} exports no agent of this copy of Belay. ${advice}`)
}
