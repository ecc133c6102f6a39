import type { JSONSchema7 } from '@ai-sdk/provider'
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import { BelayError, type CallStatus, type Content, type PendingChange } from '../messages/index.ts'
import type { Cleanup } from '../scope/index.ts'
import type { CommandNeeds } from './write-log.ts'

export interface ToolResult {
  content: Content
  /** For the user interface. Never sent to the model. Must be JSON. */
  details?: unknown
  /** A vote to end the run. It ends when every result of the batch votes so. */
  terminate?: boolean
  isError?: boolean
}

export interface ToolContext<Context = unknown> {
  callId: string
  /** Unique to this call, or to this undo or redo of it, and the same at each retry. Use it as an idempotency key. */
  key: string
  /** Fires on a forced stop, a timeout or a sibling's failure. */
  signal: AbortSignal
  /** Reports progress. A string is appended to the call's output; any other JSON value replaces its state. */
  update(progress: unknown): void
  /** Registers a cleanup. They run when the call ends, however it ends, last in first out. */
  defer(cleanup: Cleanup): void
  context: Context
  /** An absolute path. */
  worktree: string
  sessionId: string | undefined
}

/** An earlier call, as its tool's `undo` and `redo` get it. */
export interface PastCall<Args = unknown> {
  /** The arguments that it ran with, which a person may have edited. */
  args: Args
  /** What `execute` returned as `details`, or else the latest `redo`. A call that was cut off has none. */
  details: unknown
  /** Unless it is `succeeded`, the call may have done all of its work, a part, or none. */
  status: CallStatus
  callId: string
  /** The `key` that `execute` got, or else the latest `redo`. It finds the effect of a call that has no `details`. */
  callKey: string
}

/** An agent, as far as undo needs to know it. */
export interface ToolOwner {
  readonly options: {
    readonly name?: string | undefined
    readonly tools?: readonly Tool[] | undefined
    readonly toolTimeoutMs?: number | undefined
    readonly graceMs?: number | undefined
  }
}

// biome-ignore lint/suspicious/noConfusingVoidType: most have no return statement
type Redone = { details?: unknown } | void

/** A Standard Schema that can describe itself as JSON Schema (zod 4, for one), or plain JSON Schema. */
export type Schema<Value> = (StandardSchemaV1<unknown, Value> & StandardJSONSchemaV1) | JsonSchema

export type JsonSchema = ({ readonly [keyword: string]: unknown } | JSONSchema7) & { '~standard'?: never }

// The method syntax makes the argument bivariant, so that tools with different arguments fit in one array.
type OfArgs<Args, Value> = { get(args: Args): Value }['get']

type OfCall<Args, Context, Value> = { get(args: Args, call: { callId: string; context: Context }): Value }['get']

export interface Tool<Args = unknown, Context = unknown> {
  name: string
  description: string
  parameters: Schema<Args>
  /** The call changes nothing. */
  readOnly?: boolean | OfArgs<Args, boolean>
  /** The call waits for earlier calls of its batch, and holds later ones. */
  exclusive?: boolean | OfArgs<Args, boolean>
  /** The only paths that the call may change, absolute or relative to the worktree. */
  writes?: OfArgs<Args, readonly string[]>
  /** All that the call changes is changed by processes that it starts with `spawnRecorded`, so no trees are compared. */
  recording?: 'log'
  /** Overrides the agent's `toolTimeoutMs`. `Infinity` means none. */
  timeoutMs?: number | OfArgs<Args, number>
  /** With `false`, no sibling's failure stops this tool. */
  siblingAbort?: boolean
  /** A person must approve the call, whatever the mode and the allow rules. With nobody to ask, it is denied. */
  needsApproval?: boolean | OfCall<Args, Context, boolean | PromiseLike<boolean>>
  /** Nothing can take the call back. An undo lists it as staying, and once it runs, no sibling's failure cuts it. */
  irreversible?: boolean | OfArgs<Args, boolean>
  /** Takes the call's effect back, also that of a call that failed or was cut off. It throws if it cannot. */
  undo?(call: PastCall<Args>, ctx: ToolContext<Context>): unknown
  /** Makes the effect again after an undo. The `details` that it returns go to the next undo. */
  redo?(call: PastCall<Args>, ctx: ToolContext<Context>): Redone | Promise<Redone>
  /** The agents that `execute` runs, so that an undo in a later process finds their tools. */
  subAgents?: readonly ToolOwner[]
  /** @internal Each update starts the timeout again, up to ten timeouts in all. */
  progressExtendsTimeout?: true
  /** @internal It only runs an agent, whose own calls are checked and recorded, and which keeps to the grace time. */
  delegates?: true
  /** @internal Its result comes from a client, so `execute` is never called. */
  onClient?: true
  /** @internal Makes the call's result of the one that a client gave. */
  fromClient?(result: ToolResult, args: Args, callId: string): Promise<ToolResult>
  /** @internal The provider defines this tool, and is sent these in place of its description and parameters. */
  provider?: { id: `${string}.${string}`; args: Record<string, unknown> }
  /** @internal What the shell tool gives each of its commands, so that an app's own command can have the same. */
  commandOptions?: { env: Record<string, string | null>; sandbox?: object | undefined }
  /** @internal What the call would do to a file of the current workspace. It changes nothing. */
  previewChange?: (args: unknown, worktree: string) => Promise<PendingChange>
  /** @internal The command that the call leaves running, if any. An undo of its turn ends that first. */
  leavesRunning?: OfArgs<Args, string | undefined>
  /**
   * @internal All that `execute` changes is changed by a command that it starts under `WRITE_LOG`. It names the function
   * that this is true of, since a tool that wraps it may change more.
   */
  logged?: { execute: unknown; needs: OfArgs<Args, Promise<CommandNeeds>> }
  /** @internal The `execute` that reaches files only through the current workspace. A tool that wraps it may do more. */
  throughWorkspace?: unknown
  execute(args: Args, ctx: ToolContext<Context>): ToolResult | string | Promise<ToolResult | string>
}

/**
 * Declares a tool, with the type of its arguments inferred from its schema.
 *
 * @example
 * const weather = defineTool({
 *   name: 'weather',
 *   description: 'The weather in a city',
 *   parameters: z.object({ city: z.string() }),
 *   readOnly: true,
 *   execute: ({ city }, { signal }) => forecast(city, signal),
 * })
 */
export function defineTool<Args = Record<string, unknown>, Context = unknown>(
  tool: Tool<Args, Context>,
): Tool<Args, Context> {
  if (typeof tool.name !== 'string' || !/^[\w-]{1,64}$/.test(tool.name)) {
    throw new BelayError(
      'invalid-tool',
      `Providers refuse the tool name "${tool.name}": use 1 to 64 of a-z A-Z 0-9 _ -.`,
    )
  }
  if (typeof tool.execute !== 'function' || !tool.parameters) {
    throw new BelayError('invalid-tool', `The tool "${tool.name}" needs both parameters and an execute function.`)
  }
  const problem = problemWithUndo(tool as Tool)
  if (problem) throw new BelayError('invalid-tool', `The tool "${tool.name}" ${problem}.`)
  return tool
}

function problemWithUndo({ undo, redo, irreversible, readOnly, subAgents = [] }: Tool): string | undefined {
  if ([undo, redo].some((hook) => hook !== undefined && typeof hook !== 'function'))
    return 'has an undo or a redo that is not a function'
  if (!['undefined', 'boolean', 'function'].includes(typeof irreversible))
    return 'must have true, false or a function as irreversible'
  if (redo && !undo) return 'has a redo, so it needs an undo'
  if (undo && irreversible === true) return 'has an undo, so it cannot be irreversible. Remove one of them'
  if (readOnly === true && (undo || irreversible)) return 'is readOnly, so it has no effect to undo. Remove one of them'
  if (!Array.isArray(subAgents) || !subAgents.every((agent) => agent?.options))
    return 'must have a list of agents as subAgents'
  return undefined
}
