export interface PermissionRule {
  action: 'allow' | 'deny' | 'ask'
  tool: string
  pattern?: string
}

/** A call that wants to run. */
export interface PermissionRequest<Context = unknown> {
  requestId: string
  callId: string
  name: string
  args: unknown
  readOnly: boolean
  /** The only paths that it may change, where its tool says so. */
  writes: readonly string[] | undefined
  worktree: string
  sessionId: string | undefined
  context: Context
}
