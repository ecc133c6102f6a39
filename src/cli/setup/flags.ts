import { type Command, InvalidArgumentError, Option } from 'commander'
import type { McpOptions } from '../../integrations/mcp/index.ts'
import { PERMISSION_MODES, type PermissionMode } from '../../messages/index.ts'
import type { PermissionRule } from '../../permissions/index.ts'
import { collect } from './collect.ts'
import type { SandboxFlags } from './sandbox.ts'

export interface SessionFlags {
  cwd?: string
  dataDir?: string
  databaseUrl?: string
  session?: string
  /** The command that starts a remote workspace. `cwd` is then a folder there. */
  workspace?: string
  continue?: boolean
  /** The configuration's patterns, for a command that has no agent. */
  configuredUndo?: Pick<AgentFlags, 'undoSkip' | 'undoCover'>
}

export interface ConfiguredRule {
  rule: PermissionRule
  /** As it is written in `file`. */
  text: string
  file: string
}

/** The MCP servers of one file. */
export type ServerGroup = Pick<McpOptions, 'mcpServers' | 'cwd'>

/** What was typed, together with what the configuration files add. */
export interface AgentFlags extends SessionFlags, SandboxFlags {
  contextWindow?: number
  /** In seconds. */
  stallTimeout?: number
  maxRepeats?: number
  model?: string
  /** The file that names the model, if a file does. */
  modelFile?: string
  /** The names that the configuration offers to `/model`. */
  models?: string[]
  baseUrl?: string
  agent?: string
  mcpConfig?: string
  yes?: boolean
  permissionMode?: PermissionMode
  allow?: string[]
  deny?: string[]
  undoSkip?: string[]
  undoCover?: string[]
  /** Unlike a flag's mode, it gives way to the mode that a session has stored. */
  configuredMode?: PermissionMode
  configuredRules?: ConfiguredRule[]
  configuredServers?: ServerGroup[]
  /** What the configuration adds for a server's session in another folder, which may have files of its own. */
  configuredIn?: (worktree: string) => Promise<AgentFlags>
}

/** The permission mode that the command line names, if it names one. */
export function typedModeOf({ yes, permissionMode }: AgentFlags): PermissionMode | undefined {
  return yes ? 'auto' : permissionMode
}

function tokens(value: string): number {
  if (/^[1-9]\d{0,11}$/.test(value)) return Number(value)
  throw new InvalidArgumentError('Give a whole number of tokens, such as 200000.')
}

function seconds(value: string): number {
  if (/^\d{1,9}(\.\d{1,3})?$/.test(value) && Number(value) > 0) return Number(value)
  throw new InvalidArgumentError('Give a number of seconds, such as 900.')
}

function repeats(value: string): number {
  if (value === 'off') return Number.POSITIVE_INFINITY
  if (/^\d{1,9}$/.test(value) && Number(value) >= 2) return Number(value)
  throw new InvalidArgumentError('Give a whole number from 2 up, or "off".')
}

export function addAgentFlags(command: Command): Command {
  const models = 'anthropic/ID, openai/ID, google/ID, openai-compatible/ID, or demo (rule-based, needs no key)'
  return command
    .addOption(new Option('-m, --model <provider/id>', models).env('BELAY_MODEL'))
    .option('--base-url <url>', "the provider's address; openai-compatible needs it")
    .option('-C, --cwd <folder>', "the folder to work in (default: this one, or the workspace's root)")
    .addOption(new Option('-c, --continue', "go on with the folder's latest session").conflicts('session'))
    .option('-s, --session <id>', 'the session to go on with, or to act on')
    .option('--data-dir <folder>', 'where sessions are kept (default: BELAY_DATA_DIR, or the XDG data folder)')
    .addOption(new Option('--database-url <url>', 'keep sessions in Postgres instead').env('BELAY_DATABASE_URL'))
    .option('--context-window <tokens>', "the model's limit; older turns are summarised before it is reached", tokens)
    .option('--stall-timeout <seconds>', 'how long the model may send nothing (default: 300)', seconds)
    .option(
      '--max-repeats <steps>',
      'end a turn that only repeats its calls for this long, or "off" (default: 20)',
      repeats,
    )
    .option('--agent <module>', 'a module whose default export is your own Agent')
    .option('--mcp-config <file>', 'JSON whose "mcpServers" give the agent more tools')
    .addOption(
      new Option('--permission-mode <mode>', 'what needs approval; accept-edits by default').choices(PERMISSION_MODES),
    )
    .addOption(new Option('-y, --yes', 'the mode auto: run calls without asking').conflicts('permissionMode'))
    .option('--allow <rule>', 'run matching calls without asking, as in "shell(git *)"; repeatable', collect)
    .option('--deny <rule>', 'never run matching calls, as in "edit(.github/**)"; repeatable', collect)
    .option('--undo-skip <pattern>', 'ignored paths that undo need not cover, as in .gitignore; repeatable', collect)
    .option('--undo-cover <pattern>', 'ignored paths to cover even if a tool rebuilds them; repeatable', collect)
}
