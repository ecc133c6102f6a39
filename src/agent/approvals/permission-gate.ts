import type { Call, Outcome, ToolContext, Wrapper } from '../../executor/index.ts'
import { denied, skipped, toJson, waiting, withArguments, withNote } from '../../executor/index.ts'
import type { Emit, PermissionAnswer } from '../../messages/index.ts'
import { contentText, mayHaveRun, newId, noteOnApproval } from '../../messages/index.ts'
import type {
  Candidate,
  GuardOptions,
  PermissionMemory,
  PermissionRule,
  PermissionState,
  Permissions,
  Verdict,
} from '../../permissions/index.ts'
import { Guard, NOBODY_TO_ASK, refusedBy } from '../../permissions/index.ts'
import type { Lease } from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'
import { GAVE_UP, interruptible } from '../../scope/index.ts'
import { asAsked } from './as-asked.ts'
import { type Accepted, type Asking, askDurably, askNow } from './ask.ts'
import type { Questions } from './questions.ts'

const NOT_DURABLE =
  'This approval ends with the process, since its sub-agent was started by hand inside a tool. Use agentTool to make it durable.'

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
  questions: Questions
  /** Whether the run can end while its calls wait, and be resumed. */
  canWait: boolean
  /** The calls that a person refused in earlier runs of this turn. */
  refused: GuardOptions['refused']
}

type Place = Pick<ToolContext, 'worktree' | 'sessionId' | 'context'>

/** The guard, and the gate whose permissions it applies. */
interface InForce {
  guard: Guard
  gate: PermissionGate
}

/** Decides which calls of one run may start. The outermost run that has permissions decides for its sub-agents too. */
export class PermissionGate {
  readonly #options: GateOptions
  #guard: Guard | undefined

  constructor(options: GateOptions) {
    this.#options = options
  }

  /** The pipeline stage. `recheck` is what a call has passed already, and must pass again if a person changes it. */
  stage(place: Place, recheck: Wrapper | undefined): Wrapper {
    return async (call, next) => {
      const { callId, name, args, scope, tool, part } = call
      const { needsApproval } = tool
      const mustAsk =
        typeof needsApproval === 'function' && !part.approval
          ? await interruptible(scope, async () => needsApproval(args, { callId, context: place.context }))
          : needsApproval
      if (mustAsk === GAVE_UP) return skipped(scope)
      const inForce = this.#inForce()
      if (!inForce && !part.approval)
        return mustAsk ? denied('it needs approval, and the agent has no permissions.ask.') : next()

      const ownRules = inForce ? this.#rulesBelow(inForce.guard) : []
      if (mustAsk) ownRules.push({ action: 'ask', tool: name })
      const requestId = part.approval?.requestId ?? newId('req')
      const candidateOf = (call: Call): Candidate => candidate(call, requestId, place, ownRules)
      // A question that has been put stays open, whatever the mode has become.
      const first = part.approval ? undefined : await inForce?.guard.check(candidateOf(call))
      if (first && first.type !== 'must-ask') return proceed(first, call, next)

      // An `always` that was given since the question was put answers it too.
      if (part.approval && !part.approval.reply && (await inForce?.guard.isGranted(candidateOf(call))))
        this.#options.questions.allow(requestId)
      const accepted = await this.#ask(call, inForce, candidateOf)
      if (!('answer' in accepted)) return accepted
      const { answer } = accepted
      const approved = answer.reply === 'deny' || answer.args ? accepted.call : await asAsked(call)
      const verdict = (await inForce?.guard.check(candidateOf(approved), answer)) ?? verdictOf(answer)
      const run = (): Promise<Outcome> => next(approved).then((outcome) => withApprovalNote(outcome, answer))
      return proceed(verdict, call, recheck && approved !== call ? () => recheck(approved, run) : run)
    }
  }

  /** Gives the outcome of the call if there is no answer: it waits, or it was stopped. */
  async #ask(
    call: Call,
    inForce: InForce | undefined,
    candidateOf: (call: Call) => Candidate,
  ): Promise<Accepted | Outcome> {
    const { questions, emit, canWait } = this.#options
    const root = this.#rootOptions()
    const accept = async (answer: PermissionAnswer): Promise<Accepted | string> => {
      if (answer.args === undefined) return { answer, call }
      const changed = await withArguments(call, structuredClone(answer.args))
      if (!('tool' in changed)) return contentText(changed.content)
      const isForbidden = await inForce?.guard.forbids(candidateOf(changed))
      return isForbidden ? 'A permission rule forbids the call with these arguments.' : { answer, call: changed }
    }
    const asking: Asking = { call, request: candidateOf(call).request, questions, emit, emitAtRoot: root.emit, accept }
    if (!inForce || call.part.approval || (inForce.guard.isDurable && canWait))
      return (await askDurably(asking)) ?? waiting('first')

    const lease = root.clientsMayAnswer ? root.lease : undefined
    const ask = inForce.gate.#options.permissions?.ask || undefined
    if (!ask && !lease) return denied(NOBODY_TO_ASK.reason, NOBODY_TO_ASK.code)
    if (inForce.guard.isDurable) root.emit({ type: 'notice', code: 'approval-not-durable', message: NOT_DURABLE })
    return (await askNow(asking, ask, lease, inForce.guard.untilGranted(candidateOf(call)))) ?? skipped(call.scope)
  }

  /** The guard is made on first use, since a mode can be set in mid-run on a session whose agent has no permissions. */
  #inForce(): InForce | undefined {
    const { parent, permissions, lease, scope, refused } = this.#options
    const inherited = parent ? parent.#inForce() : undefined
    if (inherited || !(permissions || lease?.record.permissions.mode)) return inherited
    const root = this.#rootOptions()
    const { ask, durable } = permissions ?? {}
    const canAsk = ask !== false && Boolean(ask || durable || (root.clientsMayAnswer && root.lease))
    this.#guard ??= new Guard({ ...permissions, canAsk, refused }, scope, root.emit, lease && storedMemory(lease))
    return { guard: this.#guard, gate: this }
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

function candidate(
  call: Call,
  requestId: string,
  { worktree, sessionId, context }: Place,
  ownRules: PermissionRule[],
): Candidate {
  const { callId, name, args, readOnly, writes, scope, tool } = call
  const request = { requestId, callId, name, args: toJson(args), readOnly, writes, worktree, sessionId, context }
  const throughWorkspace = tool.throughWorkspace === tool.execute
  return { request, scope, harmless: readOnly || tool.delegates === true, throughWorkspace, ownRules }
}

function proceed(verdict: Verdict, { scope }: Call, next: () => Promise<Outcome>): Outcome | Promise<Outcome> {
  if (verdict.type === 'allowed') return next()
  return verdict.type === 'denied' ? denied(verdict.reason, verdict.code) : skipped(scope)
}

/** For an agent that has lost its permissions, as by a deploy, since the question was put. */
function verdictOf(answer: PermissionAnswer): Verdict {
  return answer.reply === 'deny' ? refusedBy(answer) : { type: 'allowed', by: 'person' }
}

function withApprovalNote(outcome: Outcome, answer: PermissionAnswer): Outcome {
  const note = mayHaveRun(outcome) && noteOnApproval(answer)
  return note ? { ...outcome, content: withNote(outcome.content, note) } : outcome
}

function storedMemory(lease: Lease): PermissionMemory {
  return {
    get state(): PermissionState {
      return lease.record.permissions
    },
    update: (changes) => lease.edit((record) => ({ ...record, permissions: { ...record.permissions, ...changes } })),
  }
}
