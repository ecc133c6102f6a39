/** The file type bits of a mode, as in `lstat`. */
export const [FOLDER, FILE, LINK] = [0o040000, 0o100000, 0o120000]

export function typeOf(mode: number): number {
  return mode & 0o170000
}

export function isFolder(entry: { mode: number } | undefined): boolean {
  return entry !== undefined && typeOf(entry.mode) === FOLDER
}
