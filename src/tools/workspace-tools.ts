import type { Tool } from '../executor/index.ts'
import { BelayError } from '../messages/index.ts'
import { assertRipgrep } from '../workspace/index.ts'
import { edit } from './files/edit.ts'
import { read } from './files/read.ts'
import { write } from './files/write.ts'
import { glob } from './search/glob.ts'
import { grep } from './search/grep.ts'
import { shellKill, shellOutput } from './shell/background-tools.ts'
import { shell } from './shell/shell.ts'

export type WorkspaceToolName = 'read' | 'write' | 'edit' | 'glob' | 'grep' | 'shell'

export interface WorkspaceToolsOptions {
  /** The tools to return. By default, all of them. `shell` brings `shell_output` and `shell_kill`. */
  only?: readonly WorkspaceToolName[]
  /** Added to the environment of shell commands. `undefined` removes a variable. */
  env?: Record<string, string | undefined>
}

/**
 * Tools that read, change, search and run things in a run's worktree.
 *
 * @example
 * const reviewer = new Agent({ model, tools: workspaceTools({ only: ['read', 'glob', 'grep'] }) })
 */
export function workspaceTools({ only, env }: WorkspaceToolsOptions = {}): Tool[] {
  const tools: Record<WorkspaceToolName, Tool | Tool[]> = {
    read,
    write,
    edit,
    glob,
    grep,
    shell: [shell(env), shellOutput, shellKill],
  }
  if (!only || only.includes('glob') || only.includes('grep')) assertRipgrep()
  if (!only) return Object.values(tools).flat()
  return [...new Set(only)].flatMap((name) => {
    if (Object.hasOwn(tools, name)) return tools[name]
    const known = Object.keys(tools).join(', ')
    throw new BelayError('invalid-tool', `There is no workspace tool "${name}". Choose from ${known}.`)
  })
}
