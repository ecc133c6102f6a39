import type { Agent } from '../../agent/index.ts'
import { messageOf, type PermissionMode } from '../../messages/index.ts'
import { namesTool, type PermissionRule, type Permissions, parseRule } from '../../permissions/index.ts'
import { sayOnce } from '../config/notices.ts'
import { DEFAULT_MODE, isStricter } from '../config/precedence.ts'
import { UsageError } from '../exit.ts'
import type { AgentFlags, ConfiguredRule } from './flags.ts'

/** The agent's own permissions, with the rules of the command line and of the configuration. */
export function permissionsOf(agent: Agent, flags: AgentFlags): Permissions & { mode: PermissionMode } {
  const { permissions: own, tools = [] } = agent.options
  const names = tools.map(({ name }) => name)
  // The tools of a module's sub-agents cannot be seen from here, and must still be open to rules.
  const known = flags.agent !== undefined && tools.some(({ delegates }) => delegates) ? undefined : names
  const rules = (['allow', 'deny'] as const).flatMap((action) =>
    (flags[action] ?? []).map((text) => ruleOf(action, text, known)),
  )
  const configured = (flags.configuredRules ?? []).map((one) => configuredRuleOf(one, known))
  return {
    ...own,
    mode: modeOf(own?.mode, flags.configuredMode),
    rules: [...(own?.rules ?? []), ...configured, ...rules],
  }
}

/** A file is written for every agent, so it does not loosen the mode that one agent's module has chosen. */
function modeOf(own: PermissionMode | undefined, configured: PermissionMode | undefined): PermissionMode {
  return own && configured && isStricter(own, configured) ? own : (configured ?? own ?? DEFAULT_MODE)
}

/** A file may have rules for MCP servers that do not run here. Any other unknown name is likely to be a mistake. */
function configuredRuleOf({ rule, text, file }: ConfiguredRule, tools: string[] | undefined): PermissionRule {
  if (tools && !rule.tool.includes('__') && !tools.some((name) => namesTool(rule, name))) {
    // Other agents write `Read(.env)`. A rule that only restricts must not fail for its capital letter.
    const tool = tools.find((name) => name.toLowerCase() === rule.tool.toLowerCase())
    if (tool && rule.action !== 'allow') return { ...rule, tool }
    sayOnce(
      `${file}: the ${rule.action} rule "${text}" names no tool of this agent. It has ${tools.join(', ') || 'none'}.`,
    )
  }
  return rule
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
