import { messageOf, type ToolPart } from '../messages/index.ts'
import type { Scope } from '../scope/index.ts'
import { coerce } from './coerce.ts'
import { failed, type Outcome } from './outcome.ts'
import { checkArguments } from './schema.ts'
import type { Tool } from './tool.ts'

/** A call as hooks see it. */
export interface ToolCall {
  callId: string
  name: string
  args: unknown
}

/** A call of a known tool with valid arguments, and what the tool declares about it. */
export interface Call extends ToolCall {
  messageId: string
  partId: string
  /** The call as it was stored when its batch began, with what an earlier run has left on it. */
  part: ToolPart
  /** Open from when the call is queued until it has its result. */
  scope: Scope
  tool: Tool
  readOnly: boolean
  exclusive: boolean
  irreversible: boolean
  writes: readonly string[] | undefined
  timeoutMs: number | undefined
}

/** One stage on a call's way to its tool. It may answer by itself, or go on with `next`, also with a changed call. */
export type Wrapper = (call: Call, next: (changed?: Call) => Promise<Outcome>) => Promise<Outcome>

/** Turns what the model sent into a call, or into a failure from which it can learn. */
export async function prepare(
  part: ToolPart,
  place: Pick<Call, 'messageId' | 'scope'>,
  tools: ReadonlyMap<string, Tool>,
): Promise<Call | Outcome> {
  const tool = tools.get(part.name)
  if (!tool) return failed(`There is no tool "${part.name}". The tools are: ${[...tools.keys()].join(', ') || 'none'}.`)
  // Some models encode the whole object twice.
  const sent = typeof part.args === 'string' ? coerce(part.args, { type: 'object' }) : part.args
  if (typeof sent === 'string') return failed(`The arguments are not a valid JSON object: ${sent.slice(0, 500)}`)
  return withArguments({ ...place, part, tool }, sent)
}

/** The call with these arguments, or the failure that says what is wrong with them. */
export async function withArguments(
  { messageId, scope, part, tool }: Pick<Call, 'messageId' | 'scope' | 'part' | 'tool'>,
  sent: unknown,
): Promise<Call | Outcome> {
  const { id: partId, callId, name } = part
  try {
    const checked = await checkArguments(tool, sent)
    if (checked.problems) return failed(`Invalid arguments for ${name}:\n${checked.problems.slice(0, 20).join('\n')}`)
    const args = checked.value
    return {
      messageId,
      scope,
      part,
      partId,
      callId,
      name,
      args,
      tool,
      readOnly: declared(tool.readOnly, args) ?? false,
      exclusive: declared(tool.exclusive, args) ?? false,
      irreversible: Boolean(declared(tool.irreversible, args)),
      writes: tool.writes?.(args),
      timeoutMs: declared(tool.timeoutMs, args),
    }
  } catch (error) {
    return failed(`The call could not be prepared, and did not run: ${messageOf(error)}`)
  }
}

export function declared<T extends boolean | number>(
  value: T | ((args: unknown) => T) | undefined,
  args: unknown,
): T | undefined {
  return typeof value === 'function' ? value(args) : value
}
