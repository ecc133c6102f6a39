import { isSchema, mapChildren, resolved, type Schema, schemasIn } from './walk.ts'

const portable = new WeakMap<object, Schema>()

/** A tool's schema without the forms that the large providers refuse. Calls are still checked against the original. */
export function portableSchema(schema: object): Schema {
  const result = portable.get(schema) ?? withObjectRoot(withoutTuples(schema as Schema))
  portable.set(schema, result)
  return result
}

/** Since JSON Schema 2020-12, `items` cannot be a list. Some providers need it all the same, and ignore `prefixItems`. */
function withoutTuples(given: Schema): Schema {
  const schema = mapChildren(given, withoutTuples)
  const { items, prefixItems, additionalItems, ...rest } = schema
  const positions = schemasIn(Array.isArray(items) ? items : prefixItems)
  const others = Array.isArray(items) ? additionalItems : items
  if (!Array.isArray(items) && (positions.length === 0 || isSchema(others))) return schema
  return {
    ...rest,
    ...(others === false && { maxItems: positions.length }),
    ...(positions.length > 0 && { prefixItems: positions }),
    items: anyOf([...positions, ...schemasIn([others])]),
  }
}

/** The root must be a plain object. Its alternatives are merged into one, and spelled out in the description. */
function withObjectRoot(root: Schema): Schema {
  const { allOf, anyOf: any, oneOf, ...own } = resolved(root, root)
  const partsIn = (list: unknown): Schema[] => schemasIn(list).map((part) => resolved(part, root))
  const all = [own, ...partsIn(allOf)]
  const alternatives = [...partsIn(any), ...partsIn(oneOf)]
  if (all.length === 1 && alternatives.length === 0) return own.type ? own : { ...own, type: 'object' }

  const fields = [...all, ...alternatives].flatMap(({ properties }) => Object.entries<Schema>(Object(properties)))
  const names = [...new Set(fields.map(([name]) => name))]
  const formsOf = (name: string): Schema[] => fields.flatMap(([other, field]) => (other === name ? [field] : []))
  const isRequired = (name: string): boolean => {
    const requires = ({ required }: Schema): boolean => Array.isArray(required) && required.includes(name)
    return all.some(requires) || (alternatives.length > 0 && alternatives.every(requires))
  }
  const choice = alternatives.length > 0 && `It must match one of these schemas: ${JSON.stringify(alternatives)}`
  return {
    ...own,
    type: 'object',
    properties: Object.fromEntries(names.map((name) => [name, anyOf(formsOf(name))])),
    required: names.filter(isRequired),
    ...(choice && { description: [own.description, choice].filter(Boolean).join('\n') }),
  }
}

function anyOf(schemas: Schema[]): Schema {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()]
  return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {})
}
