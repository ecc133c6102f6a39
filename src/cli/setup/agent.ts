import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { Agent } from '../../agent/index.ts'
import { BelayError, messageOf } from '../../messages/index.ts'
import { workspaceTools } from '../../tools/index.ts'
import { UsageError } from '../exit.ts'
import type { AgentFlags } from './flags.ts'
import { loadModel } from './models.ts'
import { systemPrompt } from './system-prompt.ts'

/** The user's own agent, or else Belay's coding agent. */
export async function loadAgent(flags: AgentFlags, worktree: string): Promise<Agent> {
  const model = flags.model ? await loadModel(flags.model, flags.baseUrl) : undefined
  if (flags.agent !== undefined) {
    if (flags.baseUrl && !model) throw new UsageError("--base-url needs --model: it cannot move an agent's own model.")
    const agent = await importAgent(resolve(flags.agent))
    return model ? agent.with({ model }) : agent
  }
  if (!model) {
    throw new UsageError('Choose a model with --model PROVIDER/ID or BELAY_MODEL. With no key, try --model demo.')
  }
  return new Agent({ name: 'belay', model, tools: workspaceTools(), system: await systemPrompt(worktree) })
}

async function importAgent(path: string): Promise<Agent> {
  if (!existsSync(path)) throw new UsageError(`--agent names ${path}, which does not exist.`)
  const module: { default?: Partial<Agent> } = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new BelayError('agent-module', `Cannot load ${path}: ${messageOf(error)}`, { cause: error })
  })
  // Not `instanceof`: the module may use its own copy of the package.
  if (typeof module.default?.run !== 'function' || typeof module.default.with !== 'function') {
    throw new UsageError(`${path} exports no agent. End it with: export default new Agent({ ... })`)
  }
  return module.default as Agent
}
