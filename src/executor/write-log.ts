import { ScopeKey } from '../scope/index.ts'

/** What keeps the write log from recording all of a command. */
export interface CommandNeeds {
  /** `asked` if it must run without the log. Otherwise, it tells whether the command names a set-uid program. */
  privileges: 'asked' | ((worktree: string) => boolean)
  /** Whether it has a daemon write for it, which the log cannot see. */
  usesDaemon: boolean
}

/** The needs of a command that is not known to have any. */
export const NO_NEEDS: CommandNeeds = { privileges: () => false, usesDaemon: false }

/** Set on a call whose command is to be logged, to the id of the log. */
export const WRITE_LOG = new ScopeKey<string>()
