import { UsageError } from '../exit.ts'
import { commandLine, commandLines } from '../render/commands.ts'
import { belay } from '../setup/workspace.ts'
import { outputLines } from '../terminal/clean.ts'
import type { ChatControls } from './controls.ts'

const SHOWN_LINES = 40
const READ_LENGTH = 20_000

/** `/commands`, `/commands ID` and `/commands stop ID`. */
export async function commandsInChat(
  { conversation: { session }, background, output }: ChatControls,
  words: string,
): Promise<void> {
  const [, stop, id] = /^(stop\s+)?(\S*)$/.exec(words) ?? []
  if (id === undefined || id === 'stop') throw new UsageError('Type /commands, /commands ID or /commands stop ID.')
  // This mends a watch that has failed. If it fails again, so does the command, which says why.
  background.watch(session).catch(() => {})
  if (!session || !id) return output.print(commandLines((await session?.commands()) ?? []).join('\n'))
  if (stop) return output.print(commandLine(await session.stopCommand(id)))
  let text = ''
  for await (const more of session.commandOutput(id, { from: -READ_LENGTH, follow: false })) text += more
  const lines = outputLines(text)
  if (lines.length > SHOWN_LINES || text.length >= READ_LENGTH)
    output.print(`This is the end of the output. For more: ${belay()}commands ${id} -s ${session.id}`)
  output.print(lines.slice(-SHOWN_LINES).join('\n') || 'It has printed nothing.')
}
