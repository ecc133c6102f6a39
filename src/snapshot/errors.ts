export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code
}

export function isNotFound(error: unknown): boolean {
  return codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR'
}

/** Runs `work`, and returns `undefined` if it fails because a path does not exist. */
export function ifPresent<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch (error) {
    if (isNotFound(error)) return undefined
    throw error
  }
}

/** Whether `error` comes from the snapshot store at `store`, and not from what was being read into it. */
export function isStoreFailure(error: unknown, store: string): boolean {
  const path = (error as NodeJS.ErrnoException | undefined)?.path
  // A failed write names no path.
  return codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT' || path?.startsWith(`${store}/`) === true
}
