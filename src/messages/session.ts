import type { Json } from './content.ts'
import type { PermissionMode } from './outcome.ts'

/** How much a set of changes comes to. */
export interface ChangeSummary {
  additions: number
  deletions: number
  files: number
}

export interface SessionInfo {
  id: string
  /** The start of the first prompt, unless one was given. */
  title: string
  /** An absolute path. */
  worktree?: string
  /** Your own data. Each run gets it as its `context`. */
  metadata: { [key: string]: Json | undefined }
  /** Milliseconds since the epoch, as is `updatedAt`. */
  createdAt: number
  updatedAt: number
  summary: ChangeSummary
}

/** A prompt as JSON: text, or text and file parts. */
export type PromptInput =
  string | ({ type: 'text'; text: string } | { type: 'file'; mediaType: string; data: string; filename?: string })[]

/** A prompt that came while the session was busy. A stop turns it `unsent`, until someone takes it back. */
export interface WaitingPrompt {
  id: string
  runId: string
  input: PromptInput
  state: 'queue' | 'steer' | 'unsent'
}

/** What there is to show of a session, apart from its messages and status. */
export interface SessionState {
  info: SessionInfo
  waiting: WaitingPrompt[]
  /** `mode` is absent until it is set on the session; the agent's own holds until then. */
  permissions: { mode?: PermissionMode; breakerOpen: boolean }
}
