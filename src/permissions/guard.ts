import { checkOneOf, type Emit, type PermissionAnswer } from '../messages/index.ts'
import { GAVE_UP, interruptible, type Scope, untilStopped } from '../scope/index.ts'
import type { Permissions } from './options.ts'
import type { PermissionRequest, PermissionRule } from './request.ts'
import { ruleFor } from './rules.ts'
import { freshMemory, modeInForce, type PermissionMemory } from './state.ts'
import { editsInsideWorktree, PLACE_FINDER, type PlaceFinder } from './subjects/paths.ts'

export type Verdict =
  | { type: 'allowed'; by: 'policy' | 'person' }
  | { type: 'denied'; reason: string; code?: 'nobody-to-ask' }
  /** Ask a person, and check the call again with their answer. */
  | { type: 'must-ask' }
  | { type: 'stopped' }

type NamedCall = Pick<PermissionRequest, 'name' | 'args'>

export interface GuardOptions extends Omit<Permissions, 'ask'> {
  canAsk: boolean
  /** The calls that a person refused in earlier runs of this turn. */
  refused?: readonly NamedCall[] | undefined
}

export interface Candidate {
  request: PermissionRequest
  /** The scope of the call. */
  scope: Scope
  /** It changes nothing by itself: it only reads, or hands the work to a sub-agent. */
  harmless: boolean
  /** It reaches files only through the workspace. */
  throughWorkspace?: boolean
  /** A sub-agent's own rules, which can only tighten. */
  ownRules: readonly PermissionRule[]
}

export const NOBODY_TO_ASK = {
  type: 'denied',
  reason: 'it needs approval, and there is nobody to ask.',
  code: 'nobody-to-ask',
} as const satisfies Verdict

const BY_POLICY: Verdict = { type: 'allowed', by: 'policy' }
const MUST_ASK: Verdict = { type: 'must-ask' }
const STOPPED: Verdict = { type: 'stopped' }

/** Decides which calls may run, for one run and all its sub-agents. */
export class Guard {
  readonly #memory: PermissionMemory
  readonly #options: GuardOptions
  readonly #run: Scope
  readonly #emit: Emit
  /** The calls that a person refused in this turn. */
  readonly #refused: Set<string>
  /** The unfinished calls that no person approved. They are stopped when the breaker opens. */
  readonly #unconfirmed = new Set<Scope>()
  /** Called after each `always`, for the calls whose questions are open. */
  readonly #onGrant = new Set<() => void>()

  constructor(options: GuardOptions, run: Scope, emit: Emit, memory: PermissionMemory = freshMemory()) {
    this.#memory = memory
    this.#refused = new Set(options.refused?.map(exactCallKey))
    this.#options = options
    this.#run = run
    this.#emit = emit
  }

  get isDurable(): boolean {
    return this.#options.durable === true
  }

  /** Whether a rule denies the call, whatever a person may answer. */
  async forbids(call: Candidate): Promise<boolean> {
    return (await this.#ruleFor(call)) === 'deny'
  }

  /** Whether an `always` covers the call, so that a question about it needs no answer any more. */
  async isGranted(call: Candidate): Promise<boolean> {
    if (this.#memory.state.grants.length === 0) return false
    const { request, scope } = call
    const facts = await untilStopped(
      scope,
      Promise.all([this.#ruleFor(call), editsInsideWorktree(request, finderFor(call))]),
    )
    const { grants, breakerOpen } = this.#memory.state
    return facts !== GAVE_UP && !breakerOpen && grants.includes(grantFor(request, ...facts))
  }

  /** Resolves once `isGranted` holds, which may be never. */
  untilGranted(call: Candidate): Promise<void> {
    return new Promise((resolve, reject) => {
      const look = (): void => void this.isGranted(call).then((isGranted) => isGranted && resolve(), reject)
      this.#onGrant.add(look)
      call.scope.defer(() => this.#onGrant.delete(look))
    })
  }

  async check(call: Candidate, answer?: PermissionAnswer): Promise<Verdict> {
    const verdict = await this.#judge(call, answer)
    if (call.scope.stopped) return STOPPED
    if (verdict.type === 'denied') this.#countDenial()
    if (verdict.type !== 'allowed' || call.harmless) return verdict
    if (this.#memory.state.denials > 0) this.#memory.update({ denials: 0 })
    if (verdict.by === 'policy') {
      this.#unconfirmed.add(call.scope)
      call.scope.defer(() => this.#unconfirmed.delete(call.scope))
    }
    return verdict
  }

  async #judge(call: Candidate, answer: PermissionAnswer | undefined): Promise<Verdict> {
    const { request, scope, harmless } = call
    // Finding where a path leads may take a round trip, so it is left out where it decides nothing.
    const { state } = this.#memory
    const isMoot = !answer && state.grants.length === 0 && modeInForce(state, this.#options) === 'auto'
    const isInside = !isMoot && editsInsideWorktree(request, finderFor(call))
    const facts = await untilStopped(scope, Promise.all([this.#ruleFor(call), isInside]))
    if (facts === GAVE_UP) return STOPPED
    const [rule, isEdit] = facts
    if (rule === 'deny') return denied('a permission rule forbids it.')

    const grant = grantFor(request, rule, isEdit)
    if (answer) return this.#obey(answer, request, grant)
    if (this.#refused.has(exactCallKey(request))) return denied('the user has already refused it. Do not try it again.')
    const trusted = rule === 'allow' || this.#memory.state.grants.includes(grant)
    if (trusted && !this.#memory.state.breakerOpen) return BY_POLICY
    if (rule === 'ask') return this.#ask()
    const mode = modeInForce(this.#memory.state, this.#options)
    if (harmless || (mode === 'accept-edits' && isEdit)) return BY_POLICY
    return (mode === 'auto' ? await this.#decide(call) : undefined) ?? this.#ask()
  }

  /** The verdict of the `auto` mode, or `undefined` if a person must be asked. */
  async #decide(call: Candidate): Promise<Verdict | undefined> {
    const { decide } = this.#options
    if (!decide) return BY_POLICY
    const answer = await interruptible(call.scope, (signal) => decide(call.request, signal))
    if (answer === GAVE_UP) return STOPPED
    const decision = checkOneOf("decide's answer", answer, ['allow', 'deny', 'ask'])
    if (decision === 'deny') return denied('the permission policy refused it.')
    // The breaker may have opened meanwhile.
    return decision === 'allow' && !this.#memory.state.breakerOpen ? BY_POLICY : undefined
  }

  #ask(): Verdict {
    return this.#options.canAsk ? MUST_ASK : NOBODY_TO_ASK
  }

  #obey({ reply, reason }: PermissionAnswer, request: PermissionRequest, grant: string): Verdict {
    if (reply === 'always') {
      this.#memory.update({ grants: [...new Set([...this.#memory.state.grants, grant])] })
      for (const look of this.#onGrant) look()
    }
    if (reply !== 'deny') return { type: 'allowed', by: 'person' }
    this.#refused.add(exactCallKey(request))
    return refusedBy({ reason })
  }

  #ruleFor(call: Candidate): Promise<PermissionRule['action'] | undefined> {
    const rules = [...(this.#options.rules ?? []), ...call.ownRules.filter(({ action }) => action !== 'allow')]
    return ruleFor(rules, call.request, finderFor(call))
  }

  #countDenial(): void {
    const { maxDenials = 3, canAsk } = this.#options
    const denials = this.#memory.state.denials + 1
    const opens = denials >= maxDenials && !this.#memory.state.breakerOpen
    this.#memory.update({ denials, ...(opens && { breakerOpen: true }) })
    const cause = { source: 'permission-breaker', reason: 'too many calls in a row were denied' } as const
    if (opens) {
      this.#emit({ type: 'breaker-open', denials, mode: modeInForce(this.#memory.state, this.#options) })
      for (const scope of this.#unconfirmed) scope.stop('force', cause)
    }
    if (this.#memory.state.breakerOpen && !canAsk) this.#run.stop('force', cause)
  }
}

/**
 * `always` normally covers the whole tool. After an ask rule, for a command, or for a write that is not an ordinary edit
 * in the worktree, it covers only this exact call.
 */
function grantFor(request: PermissionRequest, rule: PermissionRule['action'] | undefined, isEdit: boolean): string {
  return rule === 'ask' || hasCommand(request) || (request.writes && !isEdit) ? exactCallKey(request) : request.name
}

function finderFor({ scope, throughWorkspace }: Candidate): PlaceFinder | undefined {
  const find = PLACE_FINDER.get(scope)
  return find && throughWorkspace ? (worktree, paths) => find(worktree, paths, scope) : find
}

function denied(reason: string): Verdict {
  return { type: 'denied', reason }
}

export function refusedBy({ reason }: Pick<PermissionAnswer, 'reason'>): Verdict {
  return denied(reason ? `the user refused it, and said: ${reason}` : 'the user refused it.')
}

function hasCommand({ args }: NamedCall): boolean {
  return typeof Object(args).command === 'string'
}

/** A key that is equal for two calls that do the same, whatever their key order or a command's timeout. */
function exactCallKey(request: NamedCall): string {
  const { name, args } = request
  if (!hasCommand(request) || name !== 'shell') return JSON.stringify([name, Object.entries(Object(args)).sort()])
  const { command, unsandboxed } = Object(args)
  // An answer about a command in the sandbox says nothing about the same command outside it.
  return JSON.stringify([name, command, ...(unsandboxed ? ['unsandboxed'] : [])])
}
