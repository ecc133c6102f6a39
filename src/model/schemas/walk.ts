/** JSON Schema from a tool's author, so no keyword can be trusted to have its proper type. */
export type Schema = { [keyword: string]: unknown }

/** The keywords that hold a schema or a list of them, and those that hold schemas by name. */
const DIRECT = /^(items|prefixItems|additional(Items|Properties)|contains|(any|one|all)Of|not|if|then|else)$/
const BY_NAME = /^(properties|patternProperties|dependentSchemas|definitions|\$defs)$/

export function isSchema(value: unknown): value is Schema {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function schemasIn(list: unknown): Schema[] {
  return Array.isArray(list) ? list.filter(isSchema) : []
}

/** A copy with `change` applied to the schemas directly inside it, and never to data such as a `default`. */
export function mapChildren(schema: Schema, change: (child: Schema) => Schema): Schema {
  const one = (value: unknown): unknown => (isSchema(value) ? change(value) : value)
  return mapValues(schema, (value, keyword) => {
    if (DIRECT.test(keyword)) return Array.isArray(value) ? value.map(one) : one(value)
    return BY_NAME.test(keyword) && isSchema(value) ? mapValues(value, one) : value
  })
}

export function mapValues(object: Schema, change: (value: unknown, key: string) => unknown): Schema {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]))
}

/** A schema with its `$ref` replaced by what that points to within `root`, if anything. */
export function resolved(schema: Schema, root: Schema): Schema {
  const { $ref, ...own } = schema
  if (typeof $ref !== 'string' || !$ref.startsWith('#')) return schema
  const path = $ref.split('/').slice(1)
  const target = path.reduce<unknown>((at, key) => Object(at)[key.replaceAll('~1', '/').replaceAll('~0', '~')], root)
  return isSchema(target) ? { ...target, ...own } : schema
}
