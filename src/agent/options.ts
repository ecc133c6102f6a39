import {
  type AfterToolCall,
  type BeforeToolCall,
  DEFAULT_TOOL_TIMEOUT_MS,
  defineTool,
  type Schema,
  type Tool,
  toJsonSchema,
} from '../executor/index.ts'
import { BelayError, type ClientResult, type PermissionAnswer, type PermissionReply } from '../messages/index.ts'
import { assertModel, type LanguageModel, type ModelOptions, type ToolSpec } from '../model/index.ts'
import { checkPermissions, type Permissions } from '../permissions/index.ts'
import type { Lease } from '../record/index.ts'
import { type Scope, unknownOptionWarner } from '../scope/index.ts'
import type { TurnUndo } from '../undo/index.ts'
import { outputTool } from './calls/output.ts'
import { assertNoRuleForProviderTools } from './calls/provider-tools.ts'
import type { Tracer } from './events/tracer.ts'
import type { HistoryMessage } from './input.ts'
import type { Ports } from './ports.ts'
import { checkModel } from './steps/changes.ts'
import { kindOf, type PrepareStep, type StopWhen, type SystemFunction } from './steps/hooks.ts'

export interface Limits {
  /** For tools that set no timeout of their own. 30 s by default. */
  toolTimeoutMs: number
  /** How long a tool may go on after its signal has fired, before it is abandoned. 1 s by default. */
  graceMs: number
  /** Model calls in one run. 500 by default. */
  maxSteps: number
  /** Steps in a row that only repeat recent calls and their results. 20 by default; `Infinity` turns the check off. */
  maxRepeats: number
  /** 10 by default. */
  maxConcurrentTools: number
  /** For each model call. 4 by default. */
  maxRetries: number
  /** The first wait of the backoff, where the provider names none. 1 s by default. */
  retryDelayMs: number
  /** How long the provider may stay silent before the request counts as broken. 5 minutes by default. */
  stallTimeoutMs: number
  /** The model's limit in tokens. Near it, older messages are summarised. Without it, only when the provider refuses. */
  contextWindow: number
}

export interface AgentOptions<Context = unknown, Output = unknown> extends Partial<Limits> {
  /** Any AI SDK language model, of provider spec v3 or v4. */
  model: LanguageModel
  /** Tried in order when a model's retries are spent, or when it is not found or refuses the key or the account. */
  fallbackModels?: readonly LanguageModel[]
  name?: string
  system?: string | SystemFunction<Context>
  tools?: readonly Tool<unknown, Context>[]
  /** Has the model end its turn with a value of this shape, which becomes `result.output`. */
  output?: Schema<Output>
  modelOptions?: ModelOptions
  /** Chooses the model, system prompt, active tools and model options of each step. */
  prepareStep?: PrepareStep<Context>
  /** Ends the run as `stopped` after a step for which it returns true. */
  stopWhen?: StopWhen<Context>
  beforeToolCall?: BeforeToolCall<Context>
  afterToolCall?: AfterToolCall<Context>
  /** Whether a failed call stops the other calls of its reply. True by default. */
  siblingAbort?: boolean
  /** Which calls may run. Without it, all may. */
  permissions?: Permissions<Context>
  ports?: Ports
  /** From `belay-agent/otel`. Sub-agents inherit it. */
  tracer?: Tracer
}

export interface RunOptions<Context = unknown> {
  /** Forces a stop when it fires. */
  signal?: AbortSignal
  /** The conversation so far, such as an earlier result's `messages`. */
  history?: readonly HistoryMessage[]
  /** Your own value, handed to tools and hooks. */
  context?: Context
  /** The folder that tools work in. The current one by default. */
  worktree?: string
  /** With a store, the session to go on with or to create. */
  sessionId?: string
  /** For a run without input whose history ends `waiting`: the answers, by request id. */
  answers?: Readonly<Record<string, PermissionReply | PermissionAnswer | { result: ClientResult | string }>>
  /** @internal A sub-agent whose call can be made again with its conversation, so that it may wait for answers. */
  isResumable?: true
  /** @internal */
  leased?: LeasedTurn
}

/** What a runtime hands to a run of one of its sessions, whose lease it already holds. */
export interface LeasedTurn {
  lease: Lease
  runId: string
  messageId: string
  /** `resume` goes on with a turn that another worker began. `compact` summarises, in place of taking a turn. */
  task: 'prompt' | 'resume' | 'compact'
  /** With `turn`, the run loads only what it needs of the conversation, and gives back only its own turn. */
  messages: 'all' | 'turn'
  undo: TurnUndo
  /** The scope that owns the session's background commands. */
  owner: Scope
  /** Gives the run's scope what its calls need to reach a remote workspace. */
  furnish?: ((scope: Scope) => void) | undefined
  /** Is asked before each step. If it returns true, the rest of the turn is left to another worker. */
  shouldHandOver(): boolean
  onPromptStored(): void
}

/** An agent's options, checked and with defaults filled in. */
export interface Settings<Context> extends Omit<AgentOptions<Context>, keyof Limits | 'tools'>, Limits {
  tools: ReadonlyMap<string, Tool>
  toolSpecs: readonly ToolSpec[]
  /** A scripted model repeats a call that succeeds because it is told to, so by default that is no loop. */
  mayRepeatSuccesses: boolean
}

const LIMITS: Record<keyof Limits, { least: number; most?: number; byDefault: number }> = {
  toolTimeoutMs: { least: 1, byDefault: DEFAULT_TOOL_TIMEOUT_MS },
  graceMs: { least: 0, most: 86_400_000, byDefault: 1_000 },
  maxSteps: { least: 1, byDefault: 500 },
  maxRepeats: { least: 2, byDefault: 20 },
  maxConcurrentTools: { least: 1, byDefault: 10 },
  maxRetries: { least: 0, byDefault: 4 },
  retryDelayMs: { least: 0, byDefault: 1_000 },
  stallTimeoutMs: { least: 1, byDefault: 300_000 },
  contextWindow: { least: 1, byDefault: Number.POSITIVE_INFINITY },
}

const OTHERS: Record<Exclude<keyof AgentOptions, keyof Limits>, true> = {
  ...{ model: true, name: true, system: true, tools: true, output: true, modelOptions: true, beforeToolCall: true },
  ...{ afterToolCall: true, siblingAbort: true, permissions: true, ports: true, tracer: true },
  ...{ fallbackModels: true, prepareStep: true, stopWhen: true },
}

const warnOfUnknown = unknownOptionWarner('An Agent', Object.keys({ ...LIMITS, ...OTHERS }))

export function toSettings<Context>(options: AgentOptions<Context>): Settings<Context> {
  assertModel(options?.model)
  warnOfUnknown(options)
  checkStepOptions(options)
  if (options.permissions) checkPermissions(options.permissions)
  if (typeof options.tracer === 'function') throw new BelayError('invalid-option', 'Call it: tracer: otelTracer().')
  const tools = toolsByName((options.tools ?? []) as readonly Tool[], options.output && outputTool(options.output))
  const toolSpecs = [...tools.values()].map(({ name, description, parameters, provider, onClient }) => ({
    name,
    description,
    inputSchema: toJsonSchema(parameters, `The tool "${name}"`),
    ...(provider && { provider }),
    ...(onClient && { onClient }),
  }))
  assertNoRuleForProviderTools(tools, options.permissions?.rules)
  const mayRepeatSuccesses = options.model.provider === 'scripted' && options.maxRepeats === undefined
  return { ...options, ...limitsOf(options), tools, toolSpecs, mayRepeatSuccesses }
}

function checkStepOptions<Context>({ prepareStep, stopWhen, fallbackModels = [] }: AgentOptions<Context>): void {
  for (const [name, hook] of Object.entries({ prepareStep, stopWhen })) {
    if (hook !== undefined && typeof hook !== 'function')
      throw new BelayError('invalid-option', `${name} must be a function, not ${kindOf(hook)}.`)
  }
  if (!Array.isArray(fallbackModels))
    throw new BelayError('invalid-option', `fallbackModels must be an array of models, not ${kindOf(fallbackModels)}.`)
  for (const [index, model] of fallbackModels.entries()) checkModel(model, `fallbackModels[${index}] cannot be used.`)
}

function limitsOf(options: Partial<Limits>): Limits {
  const entries = Object.entries(LIMITS).map(([name, { least, most = Number.POSITIVE_INFINITY, byDefault }]) => {
    const value = options[name as keyof Limits] ?? byDefault
    if (typeof value === 'number' && value >= least && value <= most) return [name, value]
    throw new BelayError('invalid-option', `${name} must be a number from ${least} to ${most}, not ${String(value)}.`)
  })
  return Object.fromEntries(entries)
}

function toolsByName(tools: readonly Tool[], last: Tool | undefined): Map<string, Tool> {
  if (!Array.isArray(tools))
    throw new BelayError(
      'invalid-option',
      'tools must be an array of tools from defineTool(). For AI SDK tools, use fromAiTools().',
    )
  const byName = new Map<string, Tool>()
  for (const tool of last ? [...tools, last] : tools) {
    if (Array.isArray(tool)) {
      throw new BelayError('invalid-tool', 'tools holds a list. Spread it, as in [...workspaceTools(), myTool].')
    }
    if ('inputSchema' in tool && !tool.parameters) {
      throw new BelayError('invalid-tool', 'tools holds an AI SDK tool. Convert it, as in fromAiTools({ search }).')
    }
    if (byName.has(tool.name)) throw new BelayError('invalid-tool', `Two tools are named "${tool.name}". Rename one.`)
    byName.set(tool.name, defineTool(tool))
  }
  return byName
}
