import { BelayError, type PermissionMode, type SessionInfo } from '../messages/index.ts'
import type { Runtime, StartCommandOptions } from '../session/index.ts'

/** What a request may reach. */
export interface Grant {
  /** New sessions get it, and only sessions that have all of it are seen. */
  metadata: SessionInfo['metadata']
  /** In place of the app's `root`. */
  root?: string
}

export interface Limits {
  bodyBytes: number
  /** Sessions that run at once. */
  runs: number
  /** Event streams that are open at once. */
  streams: number
  /** How long a stream's reader may take nothing before it is dropped. */
  stallMs: number
}

export interface AppOptions {
  runtime: Runtime
  /** Whoever has it may do everything. */
  token?: string
  /** Replaces the token, for many users. Returning nothing refuses the request. */
  authorize?(request: Request): Grant | undefined | Promise<Grant | undefined>
  /**
   * Sessions work in this folder or below it. Without one, they have no worktree. If the runtime has a `workspace`, this
   * is a real path on the far side, and without one, sessions work in the workspace's own root.
   */
  root?: string
  /** Chooses the folder, under the root, for a session that names none. By default the root itself. */
  defaultWorktree?(root: string): string | Promise<string>
  /** Names that the server is reached by, without ports, beside `localhost` and IP addresses. */
  allowedHosts?: readonly string[]
  /** Other origins whose pages may call the API, such as `https://app.example.com`. */
  allowedOrigins?: readonly string[]
  /**
   * Which commands a caller may start in its sessions: none by default, any with `true`, or exactly those listed. A
   * function decides for each, and may give the options to start it with.
   */
  allowCommands?:
    | boolean
    | readonly string[]
    | ((
        command: string,
        session: SessionInfo,
      ) => boolean | StartCommandOptions | Promise<boolean | StartCommandOptions>)
  limits?: Partial<Limits>
  /** @internal Leaves sessions out of the list. They can still be opened by their ids. */
  lists?(info: SessionInfo): boolean
  /** What `GET /api/config` tells front ends about the agent. */
  config?: {
    model?: string
    demo?: boolean
    permissionMode?: PermissionMode
    suggestions?: { prompt: string; about: string }[]
  }
}

export function limitsOf(given: Partial<Limits> = {}): Limits {
  const { bodyBytes = 8 * 2 ** 20, runs = 1_000, streams = 2_000, stallMs = 30_000 } = given
  const limits = { bodyBytes, runs, streams, stallMs }
  for (const [name, value] of Object.entries(limits)) {
    if (!(value >= 1)) throw new BelayError('invalid-option', `limits.${name} must be at least 1, not ${value}.`)
  }
  return limits
}
