import type { StandardSchemaV1 } from '@standard-schema/spec'
import { BelayError, messageOf } from '../messages/index.ts'
import type { JsonSchema, Schema } from './tool.ts'

export type Checked<Value> = { value: Value; problems?: undefined } | { problems: string[] }

/** The JSON Schema that the model is shown. `owner` names the schema in an error. */
export function toJsonSchema(schema: Schema<unknown>, owner: string): JsonSchema {
  if (!schema['~standard']) return schema
  try {
    return schema['~standard'].jsonSchema.input({ target: 'draft-07' })
  } catch (cause) {
    const advice = 'Use zod 4, another Standard Schema with JSON Schema output, or plain JSON Schema.'
    throw new BelayError('invalid-schema', `${owner} has no JSON Schema (${messageOf(cause)}). ${advice}`, { cause })
  }
}

export async function check<Value>(schema: Schema<Value>, value: unknown): Promise<Checked<Value>> {
  if (!schema['~standard']) return checkJsonSchema(schema, value as Value)
  const result = await schema['~standard'].validate(value)
  return result.issues ? { problems: result.issues.map(describeIssue) } : { value: result.value }
}

function describeIssue({ path = [], message }: StandardSchemaV1.Issue): string {
  const keys = path.map((segment) => String(typeof segment === 'object' ? segment.key : segment))
  return keys.length > 0 ? `${keys.join('.')}: ${message}` : message
}

async function checkJsonSchema<Value>(schema: JsonSchema, value: Value): Promise<Checked<Value>> {
  const { Validator } = await import('@cfworker/json-schema')
  // A copy, since the validator writes to the schema that it is given.
  const { valid, errors } = new Validator(structuredClone(schema) as object, '2020-12', false).validate(value)
  return valid ? { value } : { problems: errors.map((error) => `${error.instanceLocation}: ${error.error}`) }
}
