// A path in a project's file is relative to the folder that holds `.belay`. The agent may work in a folder below it.
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { namesTool, type PermissionRule } from '../../permissions/index.ts'

const FILE_TOOLS = ['read', 'write', 'edit', 'glob', 'grep']

/** Leaves a path that begins with `~` to whoever expands that. */
export function pathFrom(folder: string, path: string): string {
  return /^~($|\/)/.test(path) ? path : resolve(folder, path)
}

/** The rules that mean in any worktree what `rule` means in `folder`. */
export function rulesFrom(folder: string, rule: PermissionRule): PermissionRule[] {
  const { tool, pattern = '*' } = rule
  const isRelative = pattern !== '*' && !isAbsolute(pattern) && !/^(~|\*\*)\//.test(pattern)
  if (!isRelative || tool === 'shell') return [rule]
  const literalFolder = folder.replaceAll(sep, '/').replace(/[^\w/. :-]/g, (character) => `\\${character}`)
  const moved = { ...rule, pattern: `${literalFolder}/${pattern}` }
  if (FILE_TOOLS.includes(tool.toLowerCase())) return [moved]
  // The pattern of any other tool may be a path or plain text, so a rule that restricts counts as both.
  return rule.action === 'allow' && !FILE_TOOLS.some((name) => namesTool(rule, name)) ? [rule] : [rule, moved]
}

/** The patterns that mean in `worktree` what a `.gitignore` pattern means in `folder`, which is at or above it. */
export function patternsFrom(folder: string, worktree: string, pattern: string): string[] {
  const [, negation = '', body = ''] = /^(!?)(.*)$/s.exec(pattern) ?? []
  // Without a slash before its end, a pattern matches at any depth.
  if (folder === worktree || !body.slice(0, -1).includes('/')) return [pattern]
  const parts = body.replace(/^\//, '').split('/')
  for (const name of relative(folder, worktree).split(sep)) {
    if (parts[0] === '**') break
    if (![name, '*'].includes(parts.shift() ?? '')) return []
  }
  return [`${negation}/${parts.join('/') || '*'}`]
}
