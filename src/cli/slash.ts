import type { Conversation } from './conversation.ts'
import type { Output } from './terminal/index.ts'

/** What a slash command can reach. */
export interface ChatControls {
  conversation: Conversation
  output: Output
  leave(): void
}

interface SlashCommand {
  about: string
  run(chat: ChatControls): void | Promise<void>
}

const KEYS = {
  Enter: 'send; during a turn, queue',
  'Ctrl+J': 'new line (Alt+Enter too)',
  Up: 'an earlier prompt',
  Esc: 'stop; running tools finish',
  'Ctrl+C': 'stop by force; again, exit',
  'Ctrl+D': 'exit',
}

const COMMANDS: Record<string, SlashCommand> = {
  '/help': {
    about: 'this list',
    run({ output }) {
      const commands = Object.entries(COMMANDS).map(([name, { about }]) => [name, about] as const)
      for (const [name, about] of [...Object.entries(KEYS), ...commands]) output.print(`${name.padEnd(9)}${about}`)
    },
  },
  '/exit': { about: 'exit', run: (chat) => chat.leave() },
}

/** Whether a line is a command, and not a prompt that begins with a path. */
export function isSlashCommand(line: string): boolean {
  return /^\/[a-z]+$/.test(line.trim())
}

export async function runSlashCommand(line: string, chat: ChatControls): Promise<void> {
  const name = line.trim()
  const command = COMMANDS[name]
  if (command) await command.run(chat)
  else chat.output.print(`There is no command ${name}. /help lists them.`)
  chat.output.gap()
}
