import { describedBy, type Schema } from '../../executor/index.ts'
import { BelayError, messageOf } from '../../messages/index.ts'

type Validation = { success: true; value: unknown } | { success: false; error: Error }

/** What the AI SDK's `jsonSchema()` and `zodSchema()` return. */
interface AiSchema {
  jsonSchema: object
  validate?(value: unknown): Validation | PromiseLike<Validation>
}

export function parametersOf(name: string, inputSchema: unknown): Schema<unknown> {
  const refuse = (why: string): BelayError => new BelayError('invalid-schema', `The tool "${name}" ${why}.`)
  if (inputSchema === undefined) return { type: 'object', properties: {} }
  // Some Standard Schemas, such as ArkType's, are functions too.
  const lazy = typeof inputSchema === 'function' && !('~standard' in inputSchema)
  const schema = Object(lazy ? inputSchema() : inputSchema)
  if (schema['~standard']?.jsonSchema) return schema
  if (schema['~standard']) {
    throw refuse('has a schema that gives no JSON Schema. Wrap one from zod 3 or zod/mini in zodSchema() from "ai"')
  }
  const { jsonSchema, validate }: AiSchema = schema
  if (!jsonSchema) throw refuse('has an inputSchema that is no schema. Use zod, or jsonSchema() from "ai"')
  if ('then' in jsonSchema) throw refuse('has a promise for its JSON Schema. Await it before calling jsonSchema()')
  return describedBy(jsonSchema, async (value) => {
    const result = (await validate?.(value)) ?? { success: true, value }
    return result.success ? { value: result.value } : { issues: [{ message: messageOf(result.error) }] }
  })
}
