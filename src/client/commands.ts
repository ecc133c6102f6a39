import { type CommandInfo, type CommandOutputOptions, droppedLine } from '../messages/index.ts'
import { type Connect, follow } from './events.ts'

type OutputEvent =
  { type: 'start' | 'end'; id?: never } | { type: 'output'; id: number; text: string; dropped?: number }

export async function* readOutput(connect: Connect, options: CommandOutputOptions): AsyncGenerator<string, void> {
  const { signal, onDropped } = options
  for await (const event of follow<OutputEvent>(connect, { signal })) {
    if (event.type === 'end') return
    if (event.type !== 'output') continue
    if (event.dropped && onDropped) onDropped(event.dropped)
    else if (event.dropped) yield droppedLine(event.dropped)
    yield event.text
  }
}

export async function* readLists(connect: Connect, signal?: AbortSignal): AsyncGenerator<CommandInfo[], void> {
  for await (const { commands } of follow<{ commands: CommandInfo[]; id?: never }>(connect, { signal })) yield commands
}
