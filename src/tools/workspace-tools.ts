import type { Tool } from '../executor/index.ts'
import { BelayError } from '../messages/index.ts'
import { assertRipgrep, policyOf, type SandboxPolicy } from '../workspace/index.ts'
import { editTool } from './files/edit.ts'
import { readTool } from './files/read.ts'
import { writeTool } from './files/write.ts'
import { globTool } from './search/glob.ts'
import { grepTool } from './search/grep.ts'
import { shellKill, shellOutput } from './shell/background-tools.ts'
import { shell } from './shell/shell.ts'

export type WorkspaceToolName = 'read' | 'write' | 'edit' | 'glob' | 'grep' | 'shell'

export interface WorkspaceToolsOptions {
  /** The tools to return. By default, all of them. `shell` brings `shell_output` and `shell_kill`. */
  only?: readonly WorkspaceToolName[]
  /** Added to the environment of shell commands. `undefined` removes a variable. */
  env?: Record<string, string | undefined>
  /** Confines the tools and their commands. With `true`, they write only in the worktree and reach no network. */
  sandbox?: boolean | SandboxPolicy | undefined
}

/**
 * Tools that read, change, search and run things in a run's worktree.
 *
 * @example
 * const reviewer = new Agent({ model, tools: workspaceTools({ only: ['read', 'glob', 'grep'] }) })
 */
export function workspaceTools({ only, env, sandbox: option }: WorkspaceToolsOptions = {}): Tool[] {
  const sandbox = policyOf(option)
  const tools: Record<WorkspaceToolName, Tool | Tool[]> = {
    read: readTool(sandbox),
    write: writeTool(sandbox),
    edit: editTool(sandbox),
    glob: globTool(sandbox),
    grep: grepTool(sandbox),
    shell: [shell(env, sandbox), shellOutput, shellKill],
  }
  if (!only || only.includes('glob') || only.includes('grep')) assertRipgrep()
  return [...new Set(only || (Object.keys(tools) as WorkspaceToolName[]))].flatMap((name) => {
    if (Object.hasOwn(tools, name))
      return [tools[name]].flat().map((tool) => ({ ...tool, throughWorkspace: tool.execute }))
    const known = Object.keys(tools).join(', ')
    throw new BelayError('invalid-tool', `There is no workspace tool "${name}". Choose from ${known}.`)
  })
}
