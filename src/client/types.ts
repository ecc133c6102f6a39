import type {
  AgentEvent,
  PermissionMode,
  PromptInput,
  RevertMark,
  RevertOptions,
  RevertPreview,
  SessionInfo,
  SessionState,
  SessionStatus,
} from '../messages/index.ts'

/** What a front end needs to know before its first session. */
export interface ServerConfig {
  model?: string
  demo: boolean
  /** The agent's own. It holds until a session sets another. */
  permissionMode: PermissionMode
  /** Absent where sessions have no worktree. */
  root?: string
  /** Present if all sessions work in one remote workspace. `root` is then a path there. */
  workspace?: { host: string }
  suggestions: { prompt: string; about: string }[]
}

export type ListedSession = SessionInfo & { status: SessionStatus }

export type SessionDetail = ListedSession & Pick<SessionState, 'waiting' | 'permissions'>

/** `id` is absent on `session.updated`. */
export type StreamedEvent = AgentEvent & { sessionId: string; id?: number }

export interface PageQuery {
  limit?: number
  cursor?: string
}

export type PromptRequest = ({ text: string } | { parts: Exclude<PromptInput, string> }) & {
  whenBusy?: 'reject' | 'queue' | 'steer'
  /** The id of its message. Sending one again starts nothing twice. */
  id?: string
  /** Names this request. A late copy of it then starts nothing, even if the prompt has since become unsent or been removed. */
  key?: string
}

export interface StopRequest {
  /** Leaves the waiting prompts in the session, as `unsent`, until `removeWaiting` takes them. */
  keepUnsent?: boolean
  /** With `false`, a second `auto` does not force, so the stop is safe to repeat when its answer was lost. */
  escalate?: boolean
  /** Repeating one stops nothing, so a late copy of the request cannot hit a later turn. It returns no prompts. */
  id?: string
  /** The keys of prompts that may still be on their way. One that arrives after this stop is refused as `prompt-withdrawn`. */
  withdraw?: string[]
}

/** It names a turn, paths, or both. */
export type RevertRequest = RevertOptions & Pick<RevertMark, 'messageId' | 'skipped'>

/** Without a `messageId`, each path goes back from the latest turn that changed it. */
export type RevertPathsRequest = RevertOptions & { paths: readonly string[] }

/** The session after an undo or a redo, and the report of what that did. */
export type RevertedSession = SessionDetail & { report: RevertPreview }
