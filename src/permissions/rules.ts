import { inspect } from 'node:util'
import { BelayError } from '../messages/index.ts'
import type { PermissionRequest, PermissionRule } from './request.ts'
import { subjectOf } from './subjects/of-call.ts'
import type { PlaceFinder } from './subjects/paths.ts'
import { matchesWildcard } from './wildcard.ts'

type Action = PermissionRule['action']

const ACTIONS: readonly unknown[] = ['allow', 'deny', 'ask'] satisfies Action[]
const TOOL_NAME = /^[^\s(),]+$/

/** Refuses a rule that is misspelt, since it would silently match nothing, or everything. */
export function checkRules(rules: readonly PermissionRule[]): void {
  if (!Array.isArray(rules)) throw new BelayError('invalid-rule', 'permissions.rules must be an array of rules.')
  for (const [index, rule] of rules.entries()) {
    const fault = faultOf(rule)
    if (!fault) continue
    const shown = inspect(rule, { breakLength: Number.POSITIVE_INFINITY })
    throw new BelayError('invalid-rule', `permissions.rules[${index}], ${shown}, is not a rule: ${fault}.`)
  }
}

function faultOf(rule: unknown): string | undefined {
  if (typeof rule !== 'object' || rule === null) return 'write it as { action, tool, pattern? }'
  const { action, tool, pattern, ...rest } = rule as Record<string, unknown>
  const [extra] = Object.keys(rest)
  if (extra) return `it has "${extra}", and a rule has only action, tool and pattern`
  if (!ACTIONS.includes(action)) return 'its action must be allow, deny or ask'
  if (typeof tool !== 'string' || !TOOL_NAME.test(tool)) return "its tool must be one tool's name, which may hold *"
  if (pattern === undefined || (typeof pattern === 'string' && pattern.trim())) return undefined
  return 'its pattern must be text that is not blank, or be left out'
}

/** Reads `tool`, `tool(pattern)` or `tool:pattern`. */
export function parseRule(action: Action, text: string): PermissionRule {
  const [, tool = '', enclosed, trailing] = /^([^(:]*)(?:\((.*)\)|:(.*))?$/s.exec(text.trim()) ?? []
  const pattern = (enclosed ?? trailing)?.trim()
  const rule = pattern === undefined ? { action, tool } : { action, tool, pattern }
  if (!faultOf(rule)) return rule
  throw new BelayError('invalid-rule', `"${text}" is not a rule. Write TOOL or TOOL(PATTERN), such as "shell(git *)".`)
}

export function namesTool(rule: PermissionRule, name: string): boolean {
  return matchesWildcard(rule.tool, name)
}

/** What the rules say of a call, if anything. Their order does not matter: deny beats ask, and ask beats allow. */
export async function ruleFor(
  rules: readonly PermissionRule[],
  request: PermissionRequest,
  find?: PlaceFinder,
): Promise<Action | undefined> {
  const own = rules.filter((rule) => namesTool(rule, request.name))
  const subject = own.some(({ pattern = '*' }) => pattern !== '*') ? await subjectOf(request, find) : undefined
  const patternsOf = (action: Action): string[] =>
    own.filter((rule) => rule.action === action).map((rule) => rule.pattern ?? '*')

  for (const action of ['deny', 'ask'] as const) {
    if (patternsOf(action).some((pattern) => pattern === '*' || subject?.touches(pattern))) return action
  }
  const allowed = patternsOf('allow')
  return allowed.includes('*') || subject?.isCoveredBy(allowed) ? 'allow' : undefined
}
