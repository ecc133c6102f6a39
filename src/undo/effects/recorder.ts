import { isDeepStrictEqual } from 'node:util'
import { serialize } from 'node:v8'
import type { Call, Tool, ToolOwner, Wrapper } from '../../executor/index.ts'
import { declared, toJson } from '../../executor/index.ts'
import type { CallStatus, Compensation, EffectPart, Emit, Message, ToolPart } from '../../messages/index.ts'
import { labelOf } from '../../messages/index.ts'
import { rememberTool } from './tools.ts'

/** The ids of the providers' own tools that are known only to read. */
const PROVIDER_READS = /\.(?:(?:web|google|file|x|enterprise_web)_search|web_fetch|url_context|tool_search)(?:_|$)/

type Kind = EffectPart['kind']

type Noted = Pick<Call, 'partId' | 'callId' | 'name' | 'args'> & { tool: Tool | undefined }

export interface EffectRecorderOptions {
  /** The outermost run's agent and turn. */
  agent(): ToolOwner
  turn: { readonly messages: readonly Message[]; emit: Emit }
  /** The session's metadata, if that is the turn's context. */
  metadata: unknown
  /** Whether patches record what calls do to files. */
  hasPatches: boolean
}

/** The run, or the sub-agent, that a call is of. */
export interface Caller {
  agent: ToolOwner['options']
  context: unknown
  /** The tools whose calls it runs inside, outermost first. */
  via: string[]
  isOutermost: boolean
  outermostCall(call: Call | undefined): Call | undefined
}

/** Notes each call of a stored session, and of its sub-agents, that may change something beyond files. */
export class EffectRecorder {
  readonly #options: EffectRecorderOptions

  constructor(options: EffectRecorderOptions) {
    this.#options = options
  }

  /** The pipeline stage for those calls of one run that pass `test`. A later stage stores what it emits before the call runs. */
  stage(caller: Caller, test: (call: Call) => boolean): Wrapper {
    return (call, next) => {
      const kind = test(call) && this.#kindOf(call)
      return kind ? this.#record(call, kind, caller, next) : next()
    }
  }

  /** Notes a call that the provider has run inside its reply. Belay hears of it only with its result, or as the reply ends. */
  noteProviderCall(part: ToolPart, tool: Tool | undefined, caller: Caller, messageId: string): void {
    const { id: partId, callId, name, args, details } = part
    const kind = this.#kindOfProviderCall(tool, args)
    if (!kind) return
    const outer = caller.outermostCall(undefined) ?? (caller.isOutermost ? { messageId, partId } : undefined)
    const [place, effect] = this.#effectOf({ partId, callId, name, args, tool }, kind, caller, outer)
    this.#options.turn.emit({
      ...place,
      part: ended(effect, part.status === 'failed' || part.status === 'aborted' ? part.status : 'succeeded', details),
    })
  }

  async #record(call: Call, kind: Kind, caller: Caller, next: Parameters<Wrapper>[1]): ReturnType<Wrapper> {
    const { emit } = this.#options.turn
    const [place, part] = this.#effectOf(call, kind, caller, caller.outermostCall(call))
    emit({ ...place, part })
    // The call's own part, in the same message, will say how it ended.
    if (caller.isOutermost && !part.undo && !call.tool.onClient) return next()
    const outcome = await next()
    const { status, details, waits } = outcome
    // A call that a client was asked for, or whose sub-agent has waited, began in an earlier run.
    const hadBegun = call.part.resultRequest !== undefined || call.part.status === 'running'
    if (!waits && !(status === 'skipped' && hadBegun)) emit({ ...place, part: ended(part, status, details) })
    return outcome
  }

  /** Gives the start of the event that stores the part, and the part. */
  #effectOf(
    call: Noted,
    kind: Kind,
    caller: Caller,
    outer: Pick<Call, 'messageId' | 'partId'> | undefined,
  ): [{ type: 'part'; messageId: string }, EffectPart] {
    const { agent, turn } = this.#options
    const { partId, callId, name, tool } = call
    const args = argsAsJson(call.args)
    const undo = kind === 'undoable' || kind === 'redoable' ? this.#compensationOf(call, args, caller) : undefined
    const part: EffectPart = {
      id: `eff_${partId}`,
      type: 'effect',
      calls: outer ? [outer.partId] : [],
      callId,
      name,
      kind,
      label: labelOf(name, args),
      ...(undo && { undo }),
    }
    if (undo && tool) rememberTool(agent(), part, { tool, limits: caller.agent })
    return [{ type: 'part', messageId: outer?.messageId ?? turn.messages.at(-1)?.id ?? '' }, part]
  }

  #kindOfProviderCall(tool: Tool | undefined, args: unknown): Kind | undefined {
    if (!tool) return 'undeclared'
    try {
      const irreversible = Boolean(declared(tool.irreversible, args))
      const readOnly = declared(tool.readOnly, args) ?? (!tool.undo && PROVIDER_READS.test(tool.provider?.id ?? ''))
      return this.#kindOf({ tool, readOnly, irreversible, writes: undefined })
    } catch {
      // No schema has checked these arguments, and the call has run whatever the tool makes of them.
      return 'undeclared'
    }
  }

  #kindOf({
    tool,
    readOnly,
    irreversible,
    writes,
  }: Pick<Call, 'tool' | 'readOnly' | 'irreversible' | 'writes'>): Kind | undefined {
    if (irreversible) return 'irreversible'
    if (readOnly) return undefined
    if (tool.undo) return tool.redo ? 'redoable' : 'undoable'
    const worksOnFiles = Boolean(writes?.length) || tool.logged !== undefined || tool.recording === 'log'
    return tool.delegates || (worksOnFiles && this.#options.hasPatches) ? undefined : 'undeclared'
  }

  #compensationOf(call: Noted, args: unknown, { agent, context, via }: Caller): Compensation {
    return {
      key: call.partId,
      args,
      ...(!isDeepStrictEqual(args, call.args) && exactly(call.args)),
      ...(via.length > 0 && { via, ...(agent.name !== undefined && { agent: agent.name }) }),
      ...(context !== this.#options.metadata && { ownContext: true }),
    }
  }
}

function ended(part: EffectPart, status: CallStatus, details: unknown): EffectPart {
  return { ...part, status, ...(part.undo && details !== undefined && { undo: { ...part.undo, details } }) }
}

function argsAsJson(args: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(args, (_, value: unknown) => (typeof value === 'bigint' ? String(value) : value)))
  } catch {
    return toJson(args) ?? null
  }
}

/** A schema may turn arguments into dates, big integers or maps. One that holds a function is kept as JSON alone. */
function exactly(args: unknown): Pick<Compensation, 'exactArgs'> {
  try {
    return { exactArgs: serialize(args).toString('base64') }
  } catch {
    return {}
  }
}
