// Finds the tool that can take a stored call back.
import type { Tool, ToolOwner } from '../../executor/index.ts'
import type { EffectPart } from '../../messages/index.ts'

const MAX_REMEMBERED = 10_000

export interface FoundTool {
  tool: Tool
  /** The limits of the agent that has it. */
  limits: Pick<ToolOwner['options'], 'toolTimeoutMs' | 'graceMs'>
}

/** The tools that ran in this process and that no `subAgents` leads to, by the id of their effect, oldest first. */
const remembered = new Map<string, FoundTool>()

export function findTool(agent: ToolOwner, effect: EffectPart): FoundTool | undefined {
  return remembered.get(effect.id) ?? declaredTool(agent, effect)
}

/** Keeps the tool of a sub-agent that was started by hand, unless a later process could find it too. */
export function rememberTool(agent: ToolOwner, effect: EffectPart, found: FoundTool): void {
  if (declaredTool(agent, effect)?.tool.undo === found.tool.undo) return
  remembered.set(effect.id, found)
  for (const oldest of remembered.keys()) {
    if (remembered.size <= MAX_REMEMBERED) break
    remembered.delete(oldest)
  }
}

/** Follows the sub-agents that the call went through. A tool of the same name elsewhere may act on something else. */
function declaredTool(root: ToolOwner, { name, undo }: EffectPart): FoundTool | undefined {
  const toolOf = ({ options }: ToolOwner, wanted: string): Tool | undefined =>
    options.tools?.find((tool) => tool.name === wanted)
  let agents: readonly ToolOwner[] = [root]
  for (const step of undo?.via ?? []) agents = agents.flatMap((agent) => toolOf(agent, step)?.subAgents ?? [])
  const all = agents.flatMap((agent) => {
    const tool = toolOf(agent, name)
    return tool?.undo ? { tool, limits: agent.options } : []
  })
  const isClear = (found: FoundTool[]): boolean => new Set(found.map(({ tool }) => tool.undo)).size === 1
  return [all, all.filter(({ limits }) => limits.name === undo?.agent)].find(isClear)?.[0]
}
