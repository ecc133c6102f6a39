import type { CommandInfo } from '../../messages/index.ts'
import type { Command } from '../workspace.ts'

/**
 * A session's background commands, at the place where its files are. Any process there can do each operation, whichever
 * holds the command. Each takes and returns plain JSON. An id that the session does not have gives `unknown-command`.
 */
export interface CommandOperations {
  /** With the `version` of an earlier list, it waits up to `waitMs` for a command to start or end. */
  listCommands(version?: string, waitMs?: number): Promise<CommandList>
  /** Starts a command of the app. The process that does this operation holds it. */
  startCommand(command: AppCommand): Promise<CommandInfo>
  /** The output from a position on. A negative one counts from the end. If there is none yet, it waits up to `waitMs`. */
  readCommand(id: string, from: number, waitMs?: number): Promise<OutputPage>
  /** Resolves when the command's processes are gone. */
  stopCommand(id: string): Promise<CommandInfo>
  /** Ends all of the session's commands, and deletes what is kept of them. */
  dropCommands(): Promise<void>
}

export interface CommandList {
  /** The oldest first. */
  commands: CommandInfo[]
  version: string
}

export interface AppCommand extends Pick<Command, 'script' | 'env'> {
  /** `false` runs it without one. A command for which nobody has decided is refused. */
  sandbox?: Command['sandbox'] | false
}

/** Positions count UTF-16 code units from the start of the output. */
export interface OutputPage {
  /** At most `PAGE_LENGTH` long. */
  text: string
  /** Where `text` starts. It is past the position that was asked for if the output there has been dropped. */
  start: number
  /** How much the command has printed so far. */
  length: number
  /** As it stood before the output was read. So once it has ended, `length` is final. */
  command: CommandInfo
}

export const PAGE_LENGTH = 100_000
