// The model's view of the session's commands that this process does not hold for it: the app's, and the agent's own
// from a turn that ran in another process.

import { CappedOutput, type ToolResult } from '../../executor/index.ts'
import { BelayError, type CommandInfo, commandState, droppedLine } from '../../messages/index.ts'
import type { Scope } from '../../scope/index.ts'
import { type CommandOperations, PAGE_LENGTH } from '../../workspace/index.ts'
import { withNotes } from './notes.ts'

/** An operation cannot be cancelled, so a long wait is made of short ones, and a stop ends it between two. */
const WAIT_SLICE_MS = 100

/** For each session's scope, how far the model has read each command. */
const positions = new WeakMap<Scope, Map<string, number>>()

export interface ListedCommands {
  owner: Scope
  operations: CommandOperations
}

export async function readListed(listed: ListedCommands, id: string, wait: Scope | undefined): Promise<ToolResult> {
  const { owner, operations } = listed
  const from = positions.get(owner)?.get(id) ?? 0
  let page = await operations.readCommand(id, from)
  while (!page.text && page.command.running && wait && !wait.stopped)
    page = await operations.readCommand(id, from, WAIT_SLICE_MS)
  if (page.length - page.start > PAGE_LENGTH) page = await operations.readCommand(id, -PAGE_LENGTH)
  const { text, start, command } = page
  // A runtime drops a session's scope once it is empty. This cleanup keeps it.
  if (!positions.has(owner)) owner.defer(() => positions.delete(owner))
  positions.set(owner, (positions.get(owner) ?? new Map()).set(id, start + text.length))
  const output = new CappedOutput()
  output.append((start > from ? droppedLine(start - from) : '') + text)
  const state = command.running ? 'is still running' : `has ended: ${commandState(command)}`
  return {
    content: withNotes(output.toString(), [`[${id} ${state}]`]),
    details: { id, running: command.running, exitCode: command.end?.exitCode ?? null },
  }
}

/** The app's commands are not the model's to end: a person may be using the server, and no undo could restart it. */
export async function killListed(listed: ListedCommands, id: string): Promise<ToolResult> {
  const { command } = await listed.operations.readCommand(id, -1)
  if (command.startedBy === 'app' && command.running)
    throw new BelayError('not-your-command', `The app started ${id}, so you cannot end it. Ask the user to.`)
  await listed.operations.stopCommand(id)
  return readListed(listed, id, undefined)
}

export function listLine(info: CommandInfo): string {
  const starter = info.startedBy === 'app' ? 'the app' : 'you'
  return `${info.id} (started by ${starter}, ${commandState(info)}): ${JSON.stringify(info.command.slice(0, 200))}`
}
