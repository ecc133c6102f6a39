import { z } from 'zod'
import { CappedOutput, defineTool, type Tool, type ToolContext, type ToolResult } from '../../executor/index.ts'
import { BackgroundCommand } from './background.ts'
import { type BashOptions, startBash } from './bash.ts'
import { notesOn, withNotes } from './ending.ts'
import { commandEnvironment } from './environment.ts'
import { exitOneIsAnswer } from './exit-status.ts'
import { LiveOutput } from './live-output.ts'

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
})

export function shell(env?: NodeJS.ProcessEnv): Tool<z.infer<typeof parameters>> {
  return defineTool({
    name: 'shell',
    description:
      'Run a bash command in the worktree, and get its output and errors together. Each call starts afresh: ' +
      'cd and variables do not carry over. There is no terminal or standard input, and processes that the command ' +
      'leaves running are killed. To read, find or change files, prefer the tools for that.',
    parameters,
    exclusive: ({ parallel }) => !parallel,
    timeoutMs: ({ timeoutMs, background }) => (background ? undefined : timeoutMs) ?? DEFAULT_TIMEOUT_MS,
    async execute({ command, background, timeoutMs }, ctx) {
      const options = { cwd: ctx.worktree, env: commandEnvironment(env) }
      if (!background) return runToEnd(command, options, ctx)
      const { id } = await BackgroundCommand.start(command, options, timeoutMs)
      return { content: `Started ${id}. Read it with shell_output, and end it with shell_kill.`, details: { id } }
    },
  })
}

async function runToEnd(command: string, options: BashOptions, ctx: ToolContext): Promise<ToolResult> {
  const capped = new CappedOutput()
  const live = new LiveOutput((text) => ctx.update(text))
  const { ended } = await startBash(command, options, (text) => {
    capped.append(text)
    live.append(text)
  })
  const end = await ended.finally(() => live.end())
  if (end.interrupted) ctx.signal.throwIfAborted()
  const { exitCode } = end
  const output = capped.toString()
  return {
    content: withNotes(output, notesOn(end)) || '[No output]',
    details: { exitCode },
    isError: exitCode !== 0 && !(exitCode === 1 && exitOneIsAnswer(command, output)),
  }
}
