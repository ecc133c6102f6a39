import type { SandboxPolicy } from './policy.ts'
import type { Rules } from './rules.ts'

/** Hears what the sandbox does about a running command. */
export interface Observer {
  /** Gets `host:port`. */
  onBlockedHost(address: string): void
  onRefusal(sentence: string): void
  onOutput(text: string): void
}

export interface Request {
  policy: SandboxPolicy
  rules: Rules
  script: string
  observer: Observer
  /** Registers a cleanup, for when the command's processes are gone or it has failed to start. */
  defer(cleanup: () => void): void
}

/** What to start in place of a program. */
export interface Launch {
  program: string
  args: string[]
  /** Changes to the environment. */
  env?: NodeJS.ProcessEnv
}

/** Commands with the same key share a temporary folder and a network. */
export function keyOf(policy: SandboxPolicy, worktree: string): string {
  const { writable, unreadable, network, ports } = policy
  return JSON.stringify([worktree, writable, unreadable, network, ports])
}
