import { denied, skipped, toJson, type Wrapper } from '../executor/index.ts'
import { newId } from '../messages/index.ts'
import type { Guard } from '../permissions/index.ts'
import type { Turn } from './turn.ts'

export function permissionGate(guard: Guard, turn: Turn): Wrapper {
  const { worktree, sessionId, context, settings, parent } = turn
  const ownRules = (parent?.guard && settings.permissions?.rules) || []
  return async ({ callId, name, args, readOnly, writes, scope, tool }, next) => {
    const request = {
      requestId: newId('req'),
      callId,
      name,
      args: toJson(args),
      readOnly,
      writes,
      worktree,
      sessionId,
      context,
    }
    const verdict = await guard.check({ request, scope, harmless: readOnly || tool.delegates === true, ownRules })
    if (verdict.type === 'stopped') return skipped(scope)
    return verdict.type === 'denied' ? denied(verdict.reason) : next()
  }
}
