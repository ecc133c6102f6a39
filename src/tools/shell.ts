import { z } from 'zod'
import { CappedOutput, defineTool, type Tool, type ToolResult } from '../executor/index.ts'
import type { ProcessEnd } from '../process/index.ts'
import { runBash } from './bash.ts'
import { commandEnvironment } from './environment.ts'
import { exitOneIsAnswer } from './exit-status.ts'
import { LiveOutput } from './live-output.ts'

const DEFAULT_TIMEOUT_MS = 120_000

const parameters = z.object({
  command: z.string().min(1).describe('The bash command'),
  timeoutMs: z.int().min(1).optional().describe(`When to kill the command; ${DEFAULT_TIMEOUT_MS} by default`),
  parallel: z
    .boolean()
    .optional()
    .describe('Run beside the other calls. Only for a command that is independent of them'),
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
    timeoutMs: ({ timeoutMs }) => timeoutMs ?? DEFAULT_TIMEOUT_MS,
    async execute({ command }, ctx) {
      const output = new CappedOutput()
      const live = new LiveOutput((text) => ctx.update(text))
      const end = await runBash(command, { cwd: ctx.worktree, env: commandEnvironment(env) }, (text) => {
        output.append(text)
        live.append(text)
      }).finally(() => live.end())
      if (end.interrupted) ctx.signal.throwIfAborted()
      return resultOf(command, output.toString(), end)
    },
  })
}

function resultOf(command: string, output: string, { exitCode, signal, leftovers }: ProcessEnd): ToolResult {
  const notes: string[] = []
  if (exitCode !== 0) notes.push(signal ? `[Killed by ${signal}]` : `[Exit code ${exitCode}]`)
  if (leftovers.length > 0)
    notes.push(`[Left running by the command, and killed: ${[...new Set(leftovers)].join(', ')}]`)
  const separator = notes.length > 0 && output && !output.endsWith('\n') ? '\n' : ''
  return {
    content: output + separator + notes.join('\n') || '[No output]',
    details: { exitCode },
    isError: exitCode !== 0 && !(exitCode === 1 && exitOneIsAnswer(command, output)),
  }
}
