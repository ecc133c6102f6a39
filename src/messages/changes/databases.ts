/** What SQLite appends to a database's name for the files that belong to it. */
export const DATABASE_SUFFIXES = ['-wal', '-journal', '-shm'] as const

/** The database that a path would belong to, going by its name. For any other name, that is the path itself. */
export function databaseOf(path: string): string {
  return path.replace(/-(wal|journal|shm)$/, '')
}
