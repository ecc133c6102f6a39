import type { FileDiff } from './changes/patch.ts'
import type { Json, ProviderMetadata } from './content.ts'
import type { PermissionMode } from './outcome.ts'

/** How much a set of changes comes to. */
export interface ChangeSummary {
  additions: number
  deletions: number
  files: number
}

/** The first message, or part of one, that is undone. */
export interface RevertMark {
  messageId: string
  partId?: string
  /** Both by default. */
  only?: 'files' | 'conversation'
  /** Set by the revert, where files are undone from another point than the conversation. `only` is then `conversation`. */
  files?: { messageId: string; partId?: string }
  /** Set by the revert, where the files' boundary is that of some paths alone. All files are undone from `allFrom`. */
  someFiles?: { allFrom?: { messageId: string; partId?: string } }
  /** Set by the revert: the paths that it left as they were, as other changes were in the way. */
  skipped?: string[]
}

export const NO_CHANGES: ChangeSummary = Object.freeze({ additions: 0, deletions: 0, files: 0 })

export function summaryOf(diffs: readonly FileDiff[]): ChangeSummary {
  const total = (key: 'additions' | 'deletions'): number => diffs.reduce((sum, diff) => sum + diff[key], 0)
  return { additions: total('additions'), deletions: total('deletions'), files: diffs.length }
}

export interface SessionInfo {
  id: string
  /** The start of the first prompt, unless one was given. */
  title: string
  /** An absolute path. */
  worktree?: string
  /** In a cluster, the host that has the worktree. Its turns run there. */
  home?: string
  /**
   * Present if the worktree is in a remote workspace. `host` is the name that its machine had. `sessionId` is the session
   * that the workspace was first given to, which for a fork is its original.
   */
  workspace?: { host: string; sessionId: string }
  /** Present on a fork: its original, which may have been deleted since, and the message that it was forked at. */
  forkedFrom?: { sessionId: string; messageId?: string }
  /** Your own data. Each run gets it as its `context`. */
  metadata: { [key: string]: Json | undefined }
  /** Milliseconds since the epoch, as is `updatedAt`. */
  createdAt: number
  updatedAt: number
  /** What the pending revert took back. Zero without one. */
  summary: ChangeSummary
  /** A revert that can still be taken back. The next prompt makes it final. */
  revert?: RevertMark
  /** An undo or redo is half done. The session refuses prompts until it is finished or abandoned. */
  unfinishedUndo?: {
    message: string
    /** Present if it stopped at this call's compensation, which `resumeUndo` retries or skips. */
    call?: { callId: string; name: string }
  }
  /** The command that `belay exec` is running in it. The session refuses prompts until that has ended. */
  program?: string
}

/** A prompt as JSON: text, or text and file parts. */
export type PromptInput = string | PromptPart[]

type PromptPart = { providerOptions?: ProviderMetadata } & (
  | { type: 'text'; text: string }
  | { type: 'file'; mediaType: string; data: string; filename?: string }
)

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
