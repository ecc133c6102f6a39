import { check, describedBy, prepare, type Schema, type Tool, toJsonSchema } from '../../executor/index.ts'
import { callsIn, type Message } from '../../messages/index.ts'
import { currentScope, GAVE_UP, type Scope, ScopeKey, untilStopped } from '../../scope/index.ts'

export const OUTPUT_TOOL = 'final_answer'

export const OUTPUT_REMINDER = `Now call ${OUTPUT_TOOL} with your answer. A reply in text does not count.`

export interface Answer {
  output?: unknown
}

/** Where a run keeps its answer. One tool serves all of an agent's runs, so it finds this through the scope. */
export const ANSWER = new ScopeKey<Answer>()

/** The tool through which the model gives a checked answer, and so ends the run. */
export function outputTool(schema: Schema<unknown>): Tool {
  const { $schema: _, ...described } = toJsonSchema(schema, 'The option output') as Record<string, unknown>
  // A tool's arguments are always an object.
  const wrapped = (described.type ?? (described.properties && 'object')) !== 'object'
  const parameters = wrapped ? asValue(described) : { ...described, type: 'object' }
  const validate = async (args: unknown): Promise<{ value: unknown } | { issues: { message: string }[] }> => {
    if (wrapped && !('value' in Object(args))) return { issues: [{ message: 'Put the answer in the field "value".' }] }
    const checked = await check(schema, wrapped ? Object(args).value : args)
    return checked.problems ? { issues: checked.problems.map((message) => ({ message })) } : checked
  }
  return {
    name: OUTPUT_TOOL,
    description: 'Give your final answer. Call this by itself, once the work is done: it ends your turn.',
    parameters: describedBy(parameters, validate),
    readOnly: true,
    execute(output) {
      Object.assign(ANSWER.get(currentScope()) ?? {}, { output })
      return { content: 'The answer was accepted.', terminate: true }
    },
  }
}

/** The answer that the model gave in an earlier run of a turn, such as before it waited for an approval. */
export async function recallAnswer(turn: Message[], tools: ReadonlyMap<string, Tool>, scope: Scope): Promise<Answer> {
  const part = callsIn(turn).findLast(
    ({ name, status }) => name === OUTPUT_TOOL && (status === 'succeeded' || status === 'failed'),
  )
  if (part?.status !== 'succeeded') return {}
  const given = { ...part, args: part.approval?.args ?? part.args }
  const call = await untilStopped(scope, prepare(given, { messageId: '', scope }, tools))
  return call !== GAVE_UP && 'tool' in call ? { output: call.args } : {}
}

/** Wraps a schema in `{ value }`. Its definitions stay at the root, and its other `$ref`s are pointed at the new place. */
function asValue(schema: object): object {
  const moved = JSON.stringify(schema, (key, target: unknown) =>
    key === '$ref' && typeof target === 'string'
      ? target.replace(/^#(?!\/(?:definitions|\$defs)\/)(?=\/|$)/, '#/properties/value')
      : target,
  )
  const { definitions, $defs, ...value } = JSON.parse(moved)
  const root = { ...(definitions && { definitions }), ...($defs && { $defs }) }
  return { type: 'object', properties: { value }, required: ['value'], ...root }
}
