// Models often send the right value in the wrong type, and repeat it when they are refused.
import { isTooDeep } from '../model/index.ts'

/** The keywords of JSON Schema that say which type a value has. */
interface Shape {
  type?: string | string[]
  nullable?: boolean
  const?: unknown
  enum?: unknown[]
  $ref?: string
  allOf?: Shape[]
  anyOf?: Shape[]
  oneOf?: Shape[]
  properties?: Record<string, Shape>
  patternProperties?: Record<string, Shape>
  additionalProperties?: Shape | boolean
  required?: string[]
  prefixItems?: Shape[]
  items?: Shape | Shape[]
}

/** Bounds the work on a schema that refers to itself, or whose unions multiply. Past it, any value fits. */
const MAX_EXPANSIONS = 200

/**
 * Converts each value whose type the schema refuses, where it has only one meaning in a type that the schema takes.
 * Whatever needs no change keeps its identity.
 */
export function coerce(value: unknown, schema: object): unknown {
  return convert(value, schema, schema)
}

function convert(value: unknown, schema: Shape, root: Shape, mayWrap = true): unknown {
  const shapes = alternativesOf(schema, root)
  for (const reading of readingsOf(value, mayWrap)) {
    const [shape, other] = shapes.filter((shape) => fits(reading, shape))
    if (!shape) continue
    if (other || typeof reading !== 'object' || reading === null) return reading
    if (!Array.isArray(reading)) return convertFields(reading, shape, root)
    // An item that has just been put in a list is not put in another.
    const items = reading.map((item, at) => convert(item, itemShape(shape, at), root, item !== value))
    return items.every((item, at) => item === reading[at]) ? reading : items
  }
  return value
}

/** What a value may stand for, the likeliest first. */
function* readingsOf(value: unknown, mayWrap: boolean): Generator<unknown> {
  yield value
  if (value === null) return
  if (typeof value === 'string') {
    const parsed = parse(/^(true|false)$/i.test(value) ? value.toLowerCase() : value)
    if (parsed !== undefined) yield parsed
    // Neither broken JSON nor a word for nothing is plainly an item.
    if (/^\s*(\[|(null)?\s*$)/.test(value)) return
  }
  if (mayWrap) yield [value]
}

function parse(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text)
    if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : undefined
    return typeof value === 'string' || isTooDeep(value) ? undefined : value
  } catch {
    return undefined
  }
}

function convertFields(object: object, shape: Shape, root: Shape): object {
  let changed = false
  const fields = Object.entries(object).flatMap(([key, value]: [string, unknown]) => {
    const field = fieldShape(shape, key)
    const isOptional = !(Array.isArray(shape.required) && shape.required.includes(key))
    const isBlank = value === null || value === ''
    const isAbsent = isBlank && isOptional && !alternativesOf(field, root).some((one) => fits(value, one))
    const converted = isAbsent ? undefined : convert(value, field, root)
    changed ||= converted !== value
    return isAbsent ? [] : [[key, converted]]
  })
  return changed ? Object.fromEntries(fields) : object
}

function fieldShape({ properties, patternProperties, additionalProperties }: Shape, key: string): Shape {
  if (properties && Object.hasOwn(properties, key)) return Object(properties[key])
  return patternProperties ? {} : Object(additionalProperties)
}

function itemShape({ prefixItems, items }: Shape, index: number): Shape {
  return Object(Array.isArray(items) ? items[index] : (prefixItems?.[index] ?? items))
}

/** The shapes of which a value must have one, with references followed and unions taken apart. */
function alternativesOf(schema: Shape, root: Shape): Shape[] {
  const shapes: Shape[] = []
  const waiting = [schema]
  for (const [count, shape] of waiting.entries()) {
    if (count > MAX_EXPANSIONS) return [{}]
    const { $ref, allOf, anyOf, oneOf, ...own } = shape
    const union = anyOf ?? oneOf
    if (typeof $ref === 'string') waiting.push(merge({ ...own, allOf, anyOf, oneOf }, resolve($ref, root)))
    else if (Array.isArray(allOf)) waiting.push(allOf.reduce(merge, { ...own, anyOf, oneOf }))
    else if (Array.isArray(union)) waiting.push(...union.map((member) => merge(own, member)))
    else shapes.push(own)
  }
  return shapes
}

function merge(outer: Shape, inner: Shape | undefined): Shape {
  const properties = { ...outer.properties, ...inner?.properties }
  return { ...outer, ...inner, properties, required: [outer.required ?? [], inner?.required ?? []].flat() }
}

function resolve(reference: string, root: Shape): Shape | undefined {
  const [base, ...keys] = reference.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))
  return base === '#' ? keys.reduce<Shape | undefined>((at, key) => Object(at)[key], root) : undefined
}

/** Whether a value has a shape's type. An object must also have its constants, which tell a union's members apart. */
function fits(value: unknown, shape: Shape): boolean {
  if (value === null && shape.nullable) return true
  const listed = 'const' in shape ? [shape.const] : shape.enum
  const types = shape.type ? [shape.type].flat() : Array.isArray(listed) ? listed.map(typeOf) : undefined
  const type = typeOf(value)
  if (types && !types.includes(type) && !(types.includes('integer') && Number.isInteger(value))) return false
  if (type !== 'object') return true
  return Object.entries(shape.properties ?? {}).every(([key, field]) => {
    const given: unknown = Object(value)[key]
    return typeof field?.const !== 'string' || typeof given !== 'string' || given === field.const
  })
}

function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value
}
