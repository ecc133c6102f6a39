/** Copying, checking and showing a value are all recursive, so a few kilobytes of brackets could overflow the stack. */
const MAX_DEPTH = 100

/** A call's arguments as a value, or else as text, which fails the call. */
export function parseArgs(input: string): unknown {
  try {
    const args: unknown = input.trim() ? JSON.parse(input) : {}
    return isTooDeep(args) ? `(nested deeper than the limit of ${MAX_DEPTH} levels) ${input}` : args
  } catch {
    return input
  }
}

export function isTooDeep(value: unknown, levelsLeft = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levelsLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, levelsLeft - 1))
}
