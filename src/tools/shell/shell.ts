import { z } from 'zod'
import type { CommandNeeds, Tool, ToolContext, ToolResult } from '../../executor/index.ts'
import { CappedOutput, defineTool, WRITE_LOG } from '../../executor/index.ts'
import { programsIn } from '../../permissions/index.ts'
import { currentScope } from '../../scope/index.ts'
import {
  BackgroundCommand,
  type Command,
  currentWorkspace,
  type SandboxPolicy,
  type Workspace,
} from '../../workspace/index.ts'
import { exitOneIsAnswer } from './exit-status.ts'
import { LiveOutput } from './live-output.ts'
import { notesOn, withNotes } from './notes.ts'
import { aboutSandbox, unsandboxed } from './sandboxed.ts'

const DEFAULT_TIMEOUT_MS = 120_000

const parameters = z.object({
  command: z.string().min(1).describe('The bash command'),
  timeoutMs: z
    .int()
    .min(1)
    .optional()
    .describe(`When to kill the command; ${DEFAULT_TIMEOUT_MS} by default, and never in the background`),
  parallel: z
    .boolean()
    .optional()
    .describe('Run beside the other calls. Only for a command that is independent of them'),
  background: z
    .boolean()
    .optional()
    .describe('Return at once with an id, and leave the command running. For servers and watchers; needs no &'),
  privileged: z.boolean().optional().describe('Only when a result says so: lets the command use sudo and the like'),
})

const sandboxParameters = parameters.extend({
  privileged: parameters.shape.privileged.describe('Only with unsandboxed, when a result says so: allows sudo'),
  unsandboxed,
})

type Args = z.infer<typeof sandboxParameters>

export function shell(env?: NodeJS.ProcessEnv, sandbox?: SandboxPolicy): Tool<Args> {
  const commandOptions = { env: environmentChanges(env), sandbox }
  const tool = defineTool<Args>({
    name: 'shell',
    description:
      'Run a bash command in the worktree, and get its output and errors together. Each call starts afresh: ' +
      'cd and variables do not carry over. There is no terminal or standard input, and processes that the command ' +
      'leaves running are killed. To read, find or change files, prefer the tools for that.' +
      (sandbox ? ` ${aboutSandbox(sandbox)}` : ''),
    parameters: sandbox ? sandboxParameters : parameters,
    ...(sandbox && { needsApproval: (args: Args) => args.unsandboxed === true }),
    exclusive: ({ parallel }) => !parallel,
    leavesRunning: ({ background, command }) => (background ? command : undefined),
    timeoutMs: ({ timeoutMs, background }) => (background ? undefined : timeoutMs) ?? DEFAULT_TIMEOUT_MS,
    async execute({ command: script, background, timeoutMs, unsandboxed }, ctx) {
      const workspace = currentWorkspace()
      const command = {
        script,
        worktree: ctx.worktree,
        ...commandOptions,
        ...(unsandboxed === true && { sandbox: undefined }),
        log: WRITE_LOG.get(currentScope()),
      }
      if (!background) return runToEnd(workspace, command, ctx)
      const { id } = await BackgroundCommand.start(workspace, command, timeoutMs)
      return { content: `Started ${id}. Read it with shell_output, and end it with shell_kill.`, details: { id } }
    },
  })
  // In the sandbox no command has privileges, so asking for them would only cost it the write log.
  const needs = (args: Args): Promise<CommandNeeds> =>
    needsOf(sandbox && !args.unsandboxed ? { command: args.command } : args)
  return { ...tool, commandOptions, logged: { execute: tool.execute, needs } }
}

async function needsOf({ command, privileged = false }: Args): Promise<CommandNeeds> {
  return { privileged, programs: await programsIn(command) }
}

/** Marks a removed variable with `null`, because JSON drops `undefined`. */
function environmentChanges(env: NodeJS.ProcessEnv | undefined): Command['env'] {
  return Object.fromEntries(Object.entries(env ?? {}).map(([name, value]) => [name, value ?? null]))
}

async function runToEnd(workspace: Workspace, command: Command, ctx: ToolContext): Promise<ToolResult> {
  const capped = new CappedOutput()
  const live = new LiveOutput((text) => ctx.update(text))
  const onOutput = (text: string): void => {
    capped.append(text)
    live.append(text)
  }
  const { ended } = await workspace.startCommand(command, onOutput, ctx.signal)
  const end = await ended.finally(() => live.end())
  if (end.interrupted) ctx.signal.throwIfAborted()
  const { exitCode } = end
  const output = capped.toString()
  return {
    content: withNotes(output, notesOn(end)) || '[No output]',
    details: { exitCode },
    isError: exitCode !== 0 && !(exitCode === 1 && exitOneIsAnswer(command.script, output)),
  }
}
