import { isSchema, mapChildren, mapValues, resolved, type Schema, schemasIn } from './walk.ts'

const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean']

/** Keywords that nearly every tool has, and that a provider is therefore unlikely to refuse. */
const COMMON =
  /^(\$schema|type|title|description|default|properties|required|additionalProperties|items|enum|(m|exclusiveM)(in|ax)(imum|Length|Items))$/

/** References that point to references can double a schema's size at each level. */
const MAX_REFERENCES = 200

/** A schema cut down to types, fields, descriptions and lists of strings, which is the least that any provider takes. */
export function basicSchema(root: Schema): Schema {
  let references = 0

  function cutDown(given: Schema, within: unknown[]): Schema {
    const { $ref } = given
    const isEndless = $ref !== undefined && (within.includes($ref) || ++references > MAX_REFERENCES)
    const schema = isEndless ? { type: 'object' } : resolved(given, root)
    const inner = (child: unknown): Schema => cutDown(isSchema(child) ? child : {}, [...within, $ref])
    const { description, properties, required, items } = schema
    const described = typeof description === 'string' && { description }
    const forms = schemasIn(schema.anyOf ?? schema.oneOf ?? schema.allOf).filter(({ type }) => type !== 'null')
    if (forms.length > 0 && !properties) return { ...mergeForms(forms.map(inner)), ...described }

    const values = 'const' in schema ? [schema.const] : schema.enum
    const implied = properties ? 'object' : items ? 'array' : Array.isArray(values) && typeof values[0]
    const type = [schema.type, implied].flat().find((name) => TYPES.includes(name as string)) ?? 'string'
    const fields = mapValues(Object(properties), inner)
    return {
      type,
      ...described,
      ...(Array.isArray(values) && values.every((value) => typeof value === 'string') && { enum: values }),
      ...(type === 'array' && { items: inner(items) }),
      ...(type === 'object' && { properties: fields }),
      ...(Array.isArray(required) && { required: required.filter((name) => Object.hasOwn(fields, name)) }),
    }
  }

  return cutDown(root, ['#'])
}

/** A choice of strings becomes one list. Of any other choice, the first form is kept. */
function mergeForms(forms: Schema[]): Schema | undefined {
  return forms.every((form) => form.enum) ? { type: 'string', enum: forms.flatMap((form) => form.enum) } : forms[0]
}

/** Whether a schema could be the cause of a refusal that names no cause. */
export function isUnusual(schema: Schema): boolean {
  let found =
    !TYPES.includes(schema.type as string) ||
    (schema.type === 'array' && !schema.items) ||
    Object.keys(schema).some((keyword) => !COMMON.test(keyword))
  mapChildren(schema, (child) => {
    found ||= isUnusual(child)
    return child
  })
  return found
}
