import { checkOneOf, PERMISSION_MODES } from '../../messages/index.ts'
import { UsageError } from '../exit.ts'
import { diskLine } from '../render/disk.ts'
import { BREAKER_IS_OPEN } from '../render/recap.ts'
import { belay } from '../setup/workspace.ts'
import { commandsInChat } from './commands.ts'
import type { ChatControls } from './controls.ts'
import { trashInChat } from './history/trash.ts'
import { undoInChat, undoWords } from './history/undo.ts'
import { showDiff, showLog } from './history/views.ts'
import { meantName } from './misspelling.ts'
import { modelInChat } from './model.ts'
import { renameInChat, resumeInChat } from './sessions.ts'

export interface SlashCommand {
  about: string
  /** Names what may follow it. */
  argument?: string
  /** The fixed words that may follow it, for completion. */
  words?(chat: Pick<ChatControls, 'model' | 'background'>): readonly string[]
  betweenTurns?: true
  run(chat: ChatControls, argument: string): void | Promise<void>
}

const KEYS = {
  Enter: 'send; during a turn, queue',
  'Ctrl+S': 'send; during a turn, steer it at its next step',
  'Ctrl+J': 'new line; also Alt+Enter, or \\ and then Enter',
  Tab: 'complete a /command or an @file',
  Up: 'the line above, a queued prompt, or an earlier one',
  Esc: 'stop; running tools finish',
  'Esc Esc': 'between turns, as /rewind',
  'Ctrl+C': 'stop by force; again, exit',
  'Ctrl+D': 'exit',
}

export const COMMANDS: Record<string, SlashCommand> = {
  '/steer': {
    about: 'as Ctrl+S',
    argument: 'TEXT',
    run: ({ steer, output }, text) => (text ? steer(text) : output.print('Say what to change: /steer TEXT')),
  },
  '/mode': {
    about: `show or set the permission mode: ${PERMISSION_MODES.join(', ')}`,
    argument: '[MODE]',
    words: () => PERMISSION_MODES,
    async run({ conversation, output }, word) {
      if (word) await conversation.current.setMode(checkOneOf('The mode', word, PERMISSION_MODES))
      const { mode, breakerOpen } = await conversation.current.permissions()
      output.print(`The permission mode is ${mode}.`)
      if (breakerOpen) output.print(`${BREAKER_IS_OPEN} /mode ${mode} closes it.`)
    },
  },
  '/model': {
    about: 'show the model, or switch it for the next turn',
    argument: '[NAME]',
    words: ({ model }) => model.known,
    run: modelInChat,
  },
  '/diff': {
    about: 'show what the last turn changed; with --all, every turn',
    argument: '[PATH...]',
    words: () => ['--all'],
    run: showDiff,
  },
  '/log': {
    about: 'list the turns, numbered, with what each changed',
    argument: '[--all]',
    words: () => ['--all'],
    run: (chat, word) => showLog(chat, isGiven('--all', word)),
  },
  '/rewind': {
    about: 'pick a turn to go back to, with a preview',
    betweenTurns: true,
    run: async (chat) => (await import('./rewind/rewind.ts')).rewind(chat),
  },
  '/undo': {
    about: 'take back a turn, or these files; options: /undo --help',
    argument: '[PATH...]',
    words: () => undoWords('undo'),
    betweenTurns: true,
    run: (chat, words) => undoInChat(chat, 'undo', words),
  },
  '/redo': {
    about: 'bring back all that is undone',
    argument: '[--dry-run]',
    words: () => undoWords('redo'),
    betweenTurns: true,
    run: (chat, words) => undoInChat(chat, 'redo', words),
  },
  '/trash': {
    about: 'list what undo replaced; /trash restore PATH gets it back',
    argument: '[restore]',
    words: () => ['restore'],
    betweenTurns: true,
    run: trashInChat,
  },
  '/commands': {
    about: 'list background commands, or read one; stop ID ends it',
    argument: '[ID]',
    words: ({ background }) => ['stop', ...background.running.map(({ id }) => id)],
    run: commandsInChat,
  },
  '/gc': {
    about: 'free the snapshots that no session needs',
    run: async ({ conversation, output }) => output.print(diskLine(await conversation.current.runtime.gc())),
  },
  '/compact': {
    about: 'summarise the conversation, to make room for the model',
    betweenTurns: true,
    run: ({ conversation, output }) =>
      conversation.session ? conversation.compact() : output.print('There is nothing to compact.'),
  },
  '/new': {
    about: 'begin a new session',
    betweenTurns: true,
    run({ conversation, output }) {
      const id = conversation.session?.id
      conversation.current.renew()
      output.print(`This is a new session.${id ? ` To go back: /resume, or later\n  ${belay()}--session ${id}` : ''}`)
    },
  },
  '/resume': {
    about: "go on with another of this folder's sessions",
    argument: '[ID]',
    betweenTurns: true,
    run: resumeInChat,
  },
  '/rename': { about: 'give this session a title', argument: 'TITLE', run: renameInChat },
  '/help': {
    about: 'this list',
    run({ output }) {
      const commands = Object.entries(COMMANDS).map(
        ([name, { about, argument = '' }]) => [`${name} ${argument}`, about] as const,
      )
      for (const [name, about] of [...Object.entries(KEYS), ...commands]) output.print(`${name.padEnd(19)}${about}`)
    },
  },
  '/exit': { about: 'exit', run: (chat) => chat.leave() },
}

function isGiven(flag: string, word: string): boolean {
  if (word && word !== flag) throw new UsageError(`Only ${flag} can follow this command.`)
  return word === flag
}

/**
 * What an entered line is. An unknown `/word` with text after it is a prompt, such as `/tmp is full`, unless the word
 * is close to a command's name.
 */
export function kindOf(line: string): { type: 'command' | 'prompt' } | { type: 'mistyped'; refusal: string } {
  const { name, argument } = parse(line)
  if (name in COMMANDS) return { type: 'command' }
  if (!name) return { type: 'prompt' }
  const meant = meantName(name, Object.keys(COMMANDS))
  if (argument && !meant) return { type: 'prompt' }
  const advice = meant ? `Did you mean ${meant}?` : '/help lists them.'
  return { type: 'mistyped', refusal: `There is no command ${name}. ${advice}` }
}

/** `line` must be of the kind `command`. */
export async function runSlashCommand(line: string, chat: ChatControls): Promise<void> {
  const { name, argument } = parse(line)
  const { conversation, output } = chat
  const command = COMMANDS[name] as SlashCommand
  if (argument && !command.argument) output.print(`${name} takes nothing after it.`)
  else if (command.betweenTurns && conversation.busy) output.print(`${name} works between turns. Wait, or press Esc.`)
  else await command.run(chat, argument)
  output.gap()
}

function parse(line: string): { name: string; argument: string } {
  const [, name = '', argument = ''] = /^(\/[a-z]+)(?:\s+(.*))?$/is.exec(line.trim()) ?? []
  return { name, argument }
}
