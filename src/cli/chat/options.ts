// Reads what follows a chat command as a shell and the command line would.
import { type Command, CommanderError, type OptionValues } from 'commander'
import { UsageError } from '../exit.ts'
import type { Output } from '../terminal/index.ts'

/** Gives `undefined` if the words asked for help, which has then been printed. */
export function parseOptions<Flags extends OptionValues>(
  command: Command,
  words: readonly string[],
  output: Output,
): { flags: Flags; args: string[] } | undefined {
  command.exitOverride().configureOutput({ writeOut: (text) => output.print(text.trimEnd()), writeErr: () => {} })
  try {
    command.parse(words, { from: 'user' })
    return { flags: command.opts<Flags>(), args: command.args }
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    if (error.exitCode === 0) return undefined
    throw new UsageError(`${error.message.replace(/^error: /, '')}\n${command.name()} --help lists what can follow it.`)
  }
}
