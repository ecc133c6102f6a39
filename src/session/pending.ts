// The calls that wait for an answer, as a client sees them.

import type { PendingChange, PendingPermission, SessionInfo, WaitingCall } from '../messages/index.ts'
import { openQuestions, type SessionRecord } from '../record/index.ts'
import { runIn, Scope } from '../scope/index.ts'
import type { Services } from './services.ts'

export function pendingIn(record: SessionRecord, waitsFor: WaitingCall['waitsFor']): PendingPermission[] {
  return openQuestions(record)
    .filter(({ durable }) => (durable?.waitsFor ?? 'permission') === waitsFor)
    .map(({ requestId, callId, name, args }) => ({ requestId, callId, name, args }))
}

/** Asks the agent's own tool, so that its sandbox limits what is read. An API node of a cluster has no tool to ask. */
export async function previewChange(
  { agentFor, workspaces, lifetime }: Services,
  info: SessionInfo,
  { name, args }: PendingPermission,
): Promise<PendingChange | undefined> {
  const { worktree } = info
  const preview = (await agentFor?.(info))?.options.tools?.find((tool) => tool.name === name)?.previewChange
  if (!preview || worktree === undefined) return undefined
  const furnish = await workspaces.furnishing(info)
  const scope = new Scope({ parent: lifetime })
  furnish?.(scope)
  return runIn(scope, () => preview(args, worktree)).finally(() => scope.close())
}
