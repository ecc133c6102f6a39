import { ScopeKey } from '../scope/index.ts'

/** What keeps the write log from recording all of a command. */
export interface CommandNeeds {
  /** Whether it must run without the log. */
  privileged: boolean
  /** The programs that it names. One may be set-uid, or have a daemon write for it, which the log cannot see. */
  programs: readonly string[]
}

/** The needs of a command that is not known to have any. */
export const NO_NEEDS: CommandNeeds = { privileged: false, programs: [] }

/** Set on a call whose command is to be logged, to the id of the log. */
export const WRITE_LOG = new ScopeKey<string>()
