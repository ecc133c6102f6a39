import { defineTool, type Tool, type ToolContext, type ToolResult } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import { type ModelOutput, resultOf } from './output.ts'
import { parametersOf } from './schema.ts'

interface CallOptions {
  toolCallId: string
  messages: never[]
  abortSignal?: AbortSignal
  experimental_context: unknown
  /** AI SDK 7's name for it. Each tool declares its own type. */
  context: never
}

/** What the AI SDK's `tool()` returns. Described by its shape, so that Belay needs no copy of `ai`. */
export interface AiTool {
  type?: string
  /** For a provider's own tool: which it is, and its settings. */
  id?: `${string}.${string}`
  args?: Record<string, unknown>
  description?: string | ((options: never) => string)
  inputSchema?: unknown
  needsApproval?: boolean | ((input: never, options: CallOptions) => boolean | PromiseLike<boolean>)
  onInputAvailable?(options: CallOptions & { input: never }): unknown
  execute?(input: never, options: CallOptions): unknown
  toModelOutput?(options: { toolCallId: string; input: never; output: never }): ModelOutput | PromiseLike<ModelOutput>
}

/** What Belay can know about a tool, and the AI SDK has no field for. */
export type AiToolTraits = Pick<
  Tool,
  'readOnly' | 'exclusive' | 'writes' | 'timeoutMs' | 'siblingAbort' | 'undo' | 'redo' | 'irreversible'
>

/**
 * Makes Belay tools of tools that were written for the AI SDK.
 *
 * @example
 * const agent = new Agent({ model, tools: fromAiTools({ weather, deploy }, { weather: { readOnly: true } }) })
 */
export function fromAiTools<Name extends string>(
  tools: Record<Name, AiTool>,
  traits: Partial<Record<NoInfer<Name>, AiToolTraits>> = {},
): Tool[] {
  if (typeof tools !== 'object' || !tools || Array.isArray(tools) || 'inputSchema' in tools) {
    throw new BelayError('invalid-tool', 'fromAiTools takes tools by name, as in fromAiTools({ weather }).')
  }
  const stray = Object.keys(traits).find((name) => !Object.hasOwn(tools, name))
  if (stray) throw new BelayError('invalid-tool', `fromAiTools has traits for "${stray}", but no tool of that name.`)
  return Object.entries<AiTool>(tools).map(([name, tool]) => ({ ...adapt(name, tool), ...traits[name as Name] }))
}

function adapt(name: string, tool: AiTool): Tool {
  if (typeof tool !== 'object' || !tool || !['function', 'undefined'].includes(typeof tool.execute)) {
    throw new BelayError(
      'invalid-tool',
      `"${name}" is not a tool. Make it with tool() from "ai", or with a provider's.`,
    )
  }
  if (tool.type === 'provider' && !tool.execute && tool.needsApproval) {
    const message = `The provider runs "${name}" itself, so it cannot wait for an approval. Leave out needsApproval.`
    throw new BelayError('invalid-tool', message)
  }
  if ('parameters' in tool && !tool.inputSchema) {
    throw new BelayError('invalid-tool', `The tool "${name}" has parameters, as in AI SDK 4. Rename it to inputSchema.`)
  }
  const { description = '', needsApproval, id, args = {} } = tool
  if (typeof description !== 'string') {
    throw new BelayError('invalid-tool', `The tool "${name}" computes its description. Give it a string.`)
  }
  return defineTool<unknown>({
    name,
    description,
    parameters: parametersOf(name, tool.inputSchema),
    needsApproval:
      typeof needsApproval === 'function'
        ? (args, call) => needsApproval.call(tool, args as never, optionsOf(call))
        : needsApproval,
    ...(tool.type === 'provider' && id && { provider: { id, args } }),
    // As in the AI SDK, this also serves a provider's tool whose calls the provider leaves to its caller.
    ...(!tool.execute && {
      onClient: true,
      fromClient: async (result, input, callId) =>
        result.isError || !tool.toModelOutput
          ? result
          : resultOfOutput(tool, callId, input, result.details === undefined ? result.content : result.details),
    }),
    async execute(args, ctx) {
      const input = args as never
      const options = { ...optionsOf(ctx), abortSignal: ctx.signal }
      await tool.onInputAvailable?.({ ...options, input })
      ctx.signal.throwIfAborted()
      return resultOfOutput(tool, ctx.callId, input, await lastOf(tool.execute?.(input, options), ctx))
    },
  })
}

async function resultOfOutput(tool: AiTool, toolCallId: string, input: unknown, output: unknown): Promise<ToolResult> {
  const shown = await tool.toModelOutput?.({ toolCallId, input: input as never, output: output as never })
  if (!shown && typeof output === 'string') return { content: output }
  return { ...resultOf(shown ?? { type: 'json', value: output }), details: output }
}

function optionsOf({ callId, context }: Pick<ToolContext, 'callId' | 'context'>): CallOptions {
  return { toolCallId: callId, messages: [], experimental_context: context, context: context as never }
}

/** A generator's values are progress, and the last one is also the output. */
async function lastOf(returned: unknown, { signal, update }: ToolContext): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(returned))) return returned
  let last: unknown
  for await (last of returned as AsyncIterable<unknown>) {
    // Each value replaces the one before, while a bare string would be appended.
    update(typeof last === 'string' ? { message: last } : last)
    signal.throwIfAborted()
  }
  return last
}
