import { type CommandInfo, commandState } from '../../messages/index.ts'
import { visible } from '../terminal/clean.ts'

const SHOWN_LENGTH = 100

export function commandLine(info: CommandInfo): string {
  const text = info.command.trim().replace(/\s+/g, ' ')
  const shown = text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text
  return visible(`${info.id}  ${info.startedBy.padEnd(5)}  ${commandState(info).padEnd(13)}  ${shown}`)
}

export function commandLines(commands: readonly CommandInfo[]): string[] {
  return commands.length > 0 ? commands.map(commandLine) : ['This session has no background commands.']
}
