import type { ToolContext, Wrapper } from '../../executor/index.ts'
import { denied, skipped, toJson } from '../../executor/index.ts'
import type { Emit } from '../../messages/index.ts'
import { newId } from '../../messages/index.ts'
import type { PermissionMemory, PermissionRule, PermissionState, Permissions } from '../../permissions/index.ts'
import { Guard } from '../../permissions/index.ts'
import type { Lease } from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'
import { currentScope, GAVE_UP, interruptible } from '../../scope/index.ts'

export interface GateOptions {
  permissions: Permissions | undefined
  /** The run's scope and events. */
  scope: Scope
  emit: Emit
  /** The gate of the run that this one is a sub-agent of. */
  parent: PermissionGate | undefined
  /** With a stored session, the mode and the `always` answers are kept in its record. */
  lease: Lease | undefined
  /** Whether any client of the session may answer a question, through the record. */
  clientsMayAnswer: boolean
}

/** Decides which calls of one run may start. The outermost run that has permissions decides for its sub-agents too. */
export class PermissionGate {
  readonly #options: GateOptions
  #guard: Guard | undefined

  constructor(options: GateOptions) {
    this.#options = options
  }

  /** The pipeline stage. */
  stage({ worktree, sessionId, context }: Pick<ToolContext, 'worktree' | 'sessionId' | 'context'>): Wrapper {
    return async ({ callId, name, args, readOnly, writes, scope, tool }, next) => {
      const guard = this.#guardInForce()
      const { needsApproval } = tool
      const mustAsk =
        typeof needsApproval === 'function'
          ? await interruptible(scope, async () => needsApproval(args, { callId, context }))
          : needsApproval
      if (mustAsk === GAVE_UP) return skipped(scope)
      if (!guard) return mustAsk ? denied('it needs approval, and the agent has no permissions.ask.') : next()
      const ownRules = this.#rulesBelow(guard)
      if (mustAsk) ownRules.push({ action: 'ask', tool: name })
      const call = { callId, name, args: toJson(args), readOnly, writes }
      const request = { requestId: newId('req'), ...call, worktree, sessionId, context }
      const verdict = await guard.check({ request, scope, harmless: readOnly || tool.delegates === true, ownRules })
      if (verdict.type === 'stopped') return skipped(scope)
      return verdict.type === 'denied' ? denied(verdict.reason) : next()
    }
  }

  /** The guard is made on first use, since a mode can be set in mid-run on a session whose agent has no permissions. */
  #guardInForce(): Guard | undefined {
    const { parent, permissions, lease, scope } = this.#options
    const inherited = parent ? parent.#guardInForce() : undefined
    if (inherited || !(permissions || lease?.record.permissions.mode)) return inherited
    const root = this.#rootOptions()
    const ask = root.clientsMayAnswer && root.lease ? askThroughStore(root.lease, permissions?.ask) : permissions?.ask
    this.#guard ??= new Guard({ ...permissions, ask }, scope, root.emit, lease && storedMemory(lease))
    return this.#guard
  }

  /** The rules of each sub-agent between the guard's run and this one, so that delegating avoids none of them. */
  #rulesBelow(guard: Guard): PermissionRule[] {
    const { parent, permissions } = this.#options
    if (this.#guard === guard) return []
    return [...(permissions?.rules ?? []), ...(parent ? parent.#rulesBelow(guard) : [])]
  }

  #rootOptions(): GateOptions {
    const { parent } = this.#options
    return parent ? parent.#rootOptions() : this.#options
  }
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
