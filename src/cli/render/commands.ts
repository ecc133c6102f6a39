import { type CommandInfo, commandState } from '../../messages/index.ts'
import { visible } from '../terminal/clean.ts'
import { style } from '../terminal/style.ts'

const SHOWN_LENGTH = 100

export function commandLine(info: CommandInfo): string {
  return visible(`${info.id}  ${info.startedBy.padEnd(5)}  ${commandState(info).padEnd(13)}  ${shortened(info)}`)
}

export function commandLines(commands: readonly CommandInfo[]): string[] {
  return commands.length > 0 ? commands.map(commandLine) : ['This session has no background commands.']
}

/** Names each command that is still running, with the way to end it in the chat. */
export function stillRunningLines(commands: readonly CommandInfo[]): string[] {
  return commands
    .filter(({ running }) => running)
    .flatMap((info) => [
      `${style('yellow', '● Still running in the background:')} ${visible(shortened(info))}`,
      style('dim', visible(`  /commands ${info.id} shows its output. /commands stop ${info.id} ends it.`)),
    ])
}

function shortened({ command }: CommandInfo): string {
  const text = command.trim().replace(/\s+/g, ' ')
  return text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text
}
