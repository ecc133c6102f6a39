import { denied, skipped, toJson, type Wrapper } from '../executor/index.ts'
import { newId } from '../messages/index.ts'
import {
  Guard,
  type PermissionMemory,
  type PermissionRule,
  type PermissionState,
  type Permissions,
} from '../permissions/index.ts'
import type { Lease } from '../record/index.ts'
import { currentScope, GAVE_UP, interruptible } from '../scope/index.ts'
import type { Turn } from './turn.ts'

/** The guard of the outermost run that has permissions, made when it is first needed. */
function guardOf(turn: Turn): Guard | undefined {
  const { parent, settings, recorder, scope, root } = turn
  const inherited = parent && guardOf(parent)
  // A mode can be set on a session whose agent has no permissions, even in mid-run.
  if (inherited || !(settings.permissions || recorder?.lease.record.permissions.mode)) return inherited
  const permissions = settings.permissions ?? {}
  const ask = root.host && root.recorder ? askThroughStore(root.recorder.lease, permissions.ask) : permissions.ask
  turn.guard ??= new Guard({ ...permissions, ask }, scope, root.emit, recorder && storedMemory(recorder.lease))
  return turn.guard
}

/** The rules of each sub-agent on the way down from the guard's run, so that delegating gets round none of them. */
function rulesBelow(guard: Guard, turn: Turn | undefined): PermissionRule[] {
  if (!turn || turn.guard === guard) return []
  return [...(turn.settings.permissions?.rules ?? []), ...rulesBelow(guard, turn.parent)]
}

function storedMemory(lease: Lease): PermissionMemory {
  return {
    get state(): PermissionState {
      return lease.record.permissions
    },
    update: (changes) => lease.edit((record) => ({ ...record, permissions: { ...record.permissions, ...changes } })),
  }
}

/** Takes the first answer, from `ask` or from any client of the session. */
function askThroughStore(lease: Lease, ask: Permissions['ask']): Permissions['ask'] {
  if (ask === false) return false
  return (request, signal) =>
    new Promise((resolve, reject) => {
      const answered = new AbortController()
      const unwatch = lease.watch(({ turn }) => {
        const reply = turn?.questions.find(({ requestId }) => requestId === request.requestId)?.reply
        if (!reply) return
        resolve(reply)
        answered.abort()
      })
      currentScope()?.defer(unwatch)
      if (ask) Promise.resolve(ask(request, AbortSignal.any([signal, answered.signal]))).then(resolve, reject)
    })
}

export function permissionGate(turn: Turn): Wrapper {
  const { worktree, sessionId, context } = turn
  return async ({ callId, name, args, readOnly, writes, scope, tool }, next) => {
    const guard = guardOf(turn)
    const { needsApproval } = tool
    const mustAsk =
      typeof needsApproval === 'function'
        ? await interruptible(scope, async () => needsApproval(args, { callId, context }))
        : needsApproval
    if (mustAsk === GAVE_UP) return skipped(scope)
    if (!guard) return mustAsk ? denied('it needs approval, and the agent has no permissions.ask.') : next()
    const ownRules = rulesBelow(guard, turn)
    if (mustAsk) ownRules.push({ action: 'ask', tool: name })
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
