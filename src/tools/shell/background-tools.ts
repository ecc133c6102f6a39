import { z } from 'zod'
import { defineTool, NO_NEEDS, type Tool, type ToolResult } from '../../executor/index.ts'
import { currentScope, Scope } from '../../scope/index.ts'
import { BackgroundCommand } from '../../workspace/index.ts'
import { notesOn, withNotes } from './notes.ts'

const id = z.string().describe('The id that shell gave the background command')

export const shellOutput: Tool<{ id: string; waitMs?: number }> = defineTool({
  name: 'shell_output',
  description: 'Get what a background command has printed since you last looked, and whether it still runs.',
  parameters: z.object({
    id,
    waitMs: z.int().min(0).max(600_000).optional().describe('If there is nothing new, how long to wait for it'),
  }),
  readOnly: true,
  siblingAbort: false,
  timeoutMs: Number.POSITIVE_INFINITY,
  async execute({ id, waitMs = 0 }, ctx) {
    const command = BackgroundCommand.find(id)
    const wait = new Scope({ parent: currentScope() })
    wait.stopAfter(waitMs)
    await command.waitForOutput(wait)
    await wait.close()
    ctx.signal.throwIfAborted()
    return report(command)
  },
})

export const shellKill: Tool<{ id: string }> = defineTool({
  name: 'shell_kill',
  description: 'End a background command and all that it started, and get the rest of its output.',
  parameters: z.object({ id }),
  // A later call may want the port that this one frees.
  exclusive: true,
  execute: kill,
  // What the command writes as it dies goes to its own log.
  logged: { execute: kill, needs: async () => NO_NEEDS },
})

async function kill({ id }: { id: string }): Promise<ToolResult> {
  const command = BackgroundCommand.find(id)
  await command.kill()
  return report(command)
}

/** The result is never an error: the call that asks about a failed command has itself succeeded. */
function report(command: BackgroundCommand): ToolResult {
  const { id, end, timedOut } = command
  const state = !end ? 'is still running' : timedOut ? 'timed out' : 'has ended'
  return {
    content: withNotes(command.read(), [`[${id} ${state}]`, ...(end ? notesOn(end) : [])]),
    details: { id, running: !end, exitCode: end?.exitCode ?? null },
  }
}
