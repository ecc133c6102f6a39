import type { Agent } from '../../agent/index.ts'
import { messageOf, type PermissionMode } from '../../messages/index.ts'
import { namesTool, type PermissionRule, type Permissions, parseRule } from '../../permissions/index.ts'
import { UsageError } from '../exit.ts'
import type { AgentFlags } from './flags.ts'

/** The agent's own permissions, with the rules of the command line. */
export function permissionsOf(agent: Agent, flags: AgentFlags): Permissions & { mode: PermissionMode } {
  const { permissions: own, tools = [] } = agent.options
  const names = tools.map(({ name }) => name)
  // The tools of a module's sub-agents cannot be seen from here, and must still be open to rules.
  const known = flags.agent !== undefined && tools.some(({ delegates }) => delegates) ? undefined : names
  const rules = (['allow', 'deny'] as const).flatMap((action) =>
    (flags[action] ?? []).map((text) => ruleOf(action, text, known)),
  )
  const mode = own?.mode ?? 'accept-edits'
  return { ...own, mode, rules: [...(own?.rules ?? []), ...rules] }
}

function ruleOf(action: 'allow' | 'deny', text: string, tools: string[] | undefined): PermissionRule {
  let rule: PermissionRule
  try {
    rule = parseRule(action, text)
  } catch (error) {
    throw new UsageError(`--${action} ${messageOf(error)}`)
  }
  if (!tools || tools.some((name) => namesTool(rule, name))) return rule
  throw new UsageError(`--${action} "${text}" names no tool of this agent. It has ${tools.join(', ') || 'none'}.`)
}
