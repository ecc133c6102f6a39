import { type CommandInfo, callsIn, commandIdOf, commandState, type Message, visible } from '../../messages/index.ts'
import { style } from '../terminal/style.ts'
import { shorten } from './words.ts'

const SHOWN_LENGTH = 100

export function commandLine(info: CommandInfo): string {
  return visible(`${info.id}  ${info.startedBy.padEnd(5)}  ${commandState(info).padEnd(13)}  ${shortened(info)}`)
}

export function commandLines(commands: readonly CommandInfo[]): string[] {
  return commands.length > 0 ? commands.map(commandLine) : ['This session has no background commands.']
}

/** Names each command that is still running, with the way to end it in the chat, and those of `started` that have ended. */
export function backgroundLines(commands: readonly CommandInfo[], started: readonly string[]): string[] {
  return commands.flatMap((info) => {
    const command = visible(shortened(info))
    if (!info.running)
      return started.includes(info.id)
        ? style('dim', `○ No longer running (${visible(commandState(info))}): ${command}`)
        : []
    return [
      `${style('yellow', '● Still running in the background:')} ${command}`,
      style('dim', visible(`  /commands ${info.id} shows its output. /commands stop ${info.id} ends it.`)),
    ]
  })
}

/** The ids of the background commands that these steps started, those of sub-agents included. */
export function commandsStartedIn(steps: readonly Message[] | undefined): string[] {
  return callsIn(steps).flatMap((call) => [commandIdOf(call) ?? [], commandsStartedIn(call.transcript)].flat())
}

function shortened({ command }: CommandInfo): string {
  return shorten(command.trim().replace(/\s+/g, ' '), SHOWN_LENGTH)
}
