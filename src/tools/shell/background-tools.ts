import { z } from 'zod'
import { defineTool, NO_NEEDS, type Tool, type ToolResult } from '../../executor/index.ts'
import { currentScope, Scope } from '../../scope/index.ts'
import { BackgroundCommand, currentOwner, SESSION_COMMANDS, unknownCommand } from '../../workspace/index.ts'
import { killListed, type ListedCommands, listLine, readListed } from './listed-commands.ts'
import { notesOn, withNotes } from './notes.ts'

const id = z.string().describe('The id that shell gave the background command')

export const shellOutput: Tool<{ id?: string; waitMs?: number }> = defineTool({
  name: 'shell_output',
  description:
    'Get what a background command has printed since you last looked, and whether it still runs. ' +
    "Without an id, list the background commands, also the app's own, such as a dev server.",
  parameters: z.object({
    id: id.optional(),
    waitMs: z.int().min(0).max(600_000).optional().describe('If there is nothing new, how long to wait for it'),
  }),
  readOnly: true,
  siblingAbort: false,
  timeoutMs: Number.POSITIVE_INFINITY,
  async execute({ id, waitMs = 0 }, ctx) {
    if (!id) return list()
    const command = find(id)
    const wait = new Scope({ parent: currentScope() })
    wait.stopAfter(waitMs)
    try {
      if (!(command instanceof BackgroundCommand)) return await readListed(command, id, waitMs > 0 ? wait : undefined)
      await command.waitForOutput(wait)
    } finally {
      await wait.close()
    }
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
  const command = find(id)
  if (!(command instanceof BackgroundCommand)) return killListed(command, id)
  await command.kill()
  return report(command)
}

/** The command if this process holds it for the agent, or else the session's list, where it may be. */
function find(id: string): BackgroundCommand | ListedCommands {
  const [owner, held] = [currentOwner(), BackgroundCommand.held()]
  const operations = SESSION_COMMANDS.get(owner)?.operations
  const found = held.find((command) => command.id === id) ?? (operations && { owner, operations })
  if (found) return found
  throw unknownCommand(
    id,
    held.map(({ info }) => info),
  )
}

async function list(): Promise<ToolResult> {
  const listed = await SESSION_COMMANDS.get(currentOwner())?.operations.listCommands()
  const commands = listed?.commands ?? BackgroundCommand.held().map(({ info }) => info)
  return { content: commands.map(listLine).join('\n') || 'There are no background commands.' }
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
