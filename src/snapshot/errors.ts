export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code
}

export function isAbsence(error: unknown): boolean {
  return codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR'
}

/** Gives `undefined` where the file that `work` needs is not there. */
export function ifPresent<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch (error) {
    if (isAbsence(error)) return undefined
    throw error
  }
}
