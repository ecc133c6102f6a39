import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { Schema } from '../../executor/index.ts'

/** Shows the model `jsonSchema`, and leaves checking to the tool's own side, which knows its dialect and defaults. */
export function describedBy(
  jsonSchema: object,
  validate: StandardSchemaV1['~standard']['validate'] = (value) => ({ value }),
): Schema<unknown> {
  const describe = (): Record<string, unknown> => ({ ...jsonSchema })
  return { '~standard': { version: 1, vendor: 'belay', validate, jsonSchema: { input: describe, output: describe } } }
}
