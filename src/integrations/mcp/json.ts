/** Configs and servers both write `null` for a key that is not set. */
export function withoutNulls<Value = unknown>(object: unknown): Record<string, Value> {
  return Object.fromEntries(Object.entries<Value>(Object(object)).filter(([, value]) => value !== null))
}

export function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(levels - 1, inner))
}
