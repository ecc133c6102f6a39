import type { Validator } from '@cfworker/json-schema'
import type { StandardSchemaV1 } from '@standard-schema/spec'
import { BelayError, messageOf } from '../messages/index.ts'
import { coerce } from './coerce.ts'
import type { JsonSchema, Schema, Tool } from './tool.ts'

type Checked<Value> = { value: Value; problems?: undefined } | { problems: string[] }

/** A cache, because a runtime copies its agent for each turn, and converting a schema is slow. */
const jsonSchemas = new WeakMap<object, JsonSchema>()

/** The JSON Schema that the model is shown. `owner` names the schema in an error. */
export function toJsonSchema(schema: Schema<unknown>, owner: string): JsonSchema {
  const advice = 'Use z.object(...) from zod 4, another Standard Schema with JSON Schema output, or plain JSON Schema.'
  if (!schema['~standard']) {
    if (['type', 'properties', '$ref', 'anyOf', 'oneOf', 'allOf'].some((keyword) => isKeyword(schema, keyword)))
      return schema
    throw new BelayError('invalid-schema', `${owner} has something that is no schema. ${advice}`)
  }
  try {
    const converted = jsonSchemas.get(schema) ?? schema['~standard'].jsonSchema.input({ target: 'draft-07' })
    jsonSchemas.set(schema, converted)
    return converted
  } catch (cause) {
    throw new BelayError('invalid-schema', `${owner} has no JSON Schema (${messageOf(cause)}). ${advice}`, { cause })
  }
}

/** A zod shape that was not wrapped in `z.object` may well have a field called `type`. */
function isKeyword(schema: object, keyword: string): boolean {
  return keyword in schema && !('~standard' in Object(Reflect.get(schema, keyword)))
}

export async function check<Value>(schema: Schema<Value>, value: unknown): Promise<Checked<Value>> {
  if (!schema['~standard']) return checkJsonSchema(schema, value as Value)
  const result = await schema['~standard'].validate(value)
  return result.issues ? { problems: result.issues.map(describeIssue) } : { value: result.value }
}

/** Checks a call's arguments, and takes a value of the wrong type where its meaning is plain. */
export async function checkArguments({ name, parameters }: Tool, sent: unknown): Promise<Checked<unknown>> {
  // A copy, so that a tool that changes its arguments cannot rewrite the history.
  const copy = structuredClone(sent)
  const asSent = await check(parameters, copy)
  // A schema that parsed the arguments has its own idea of them. One that hands them back may have checked nothing.
  if (!asSent.problems && asSent.value !== copy) return asSent
  const coerced = coerce(sent, toJsonSchema(parameters, `The tool "${name}"`))
  if (coerced === sent) return asSent
  const checked = await check(parameters, structuredClone(coerced))
  return checked.problems && !asSent.problems ? asSent : checked
}

function describeIssue({ path = [], message }: StandardSchemaV1.Issue): string {
  const keys = path.map((segment) => String(typeof segment === 'object' ? segment.key : segment))
  return keys.length > 0 ? `${keys.join('.')}: ${message}` : message
}

const validators = new WeakMap<JsonSchema, Validator>()

async function validatorFor(schema: JsonSchema): Promise<Validator> {
  const { Validator } = await import('@cfworker/json-schema')
  // A copy, since the validator writes to the schema that it is given.
  const validator = new Validator(structuredClone(schema) as object, '2020-12', false)
  validators.set(schema, validator)
  return validator
}

async function checkJsonSchema<Value>(schema: JsonSchema, value: Value): Promise<Checked<Value>> {
  const { valid, errors } = (validators.get(schema) ?? (await validatorFor(schema))).validate(value)
  return valid ? { value } : { problems: errors.map((error) => `${error.instanceLocation}: ${error.error}`) }
}

/** Shows the model `jsonSchema`, and leaves checking to `validate`, or to the tool itself. */
export function describedBy(
  jsonSchema: object,
  validate: StandardSchemaV1['~standard']['validate'] = (value) => ({ value }),
): Schema<unknown> {
  const describe = (): Record<string, unknown> => ({ ...jsonSchema })
  return { '~standard': { version: 1, vendor: 'belay', validate, jsonSchema: { input: describe, output: describe } } }
}
