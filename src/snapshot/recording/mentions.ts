/** Scores how plainly a command names a path: 2 for the file's own name, 1 for a folder above it, or else 0. */
export function mentionsIn(text: string): (path: string) => number {
  const words = new Set(text.split(/[\s/'"`;&|<>()=:,]+/))
  // Both ends of a glob must fit, or the `.*` of a regular expression would name every file.
  const globs = [...words].filter((word) => word.includes('*')).map((word) => word.split('*'))
  const fitsGlob = (name: string): boolean =>
    globs.some((parts) => name.startsWith(parts[0] ?? '') && name.endsWith(parts.at(-1) ?? ''))
  const isNamed = (name: string): boolean => words.has(name) || (name.includes(' ') && text.includes(name))
  return (path) => {
    const names = path.split('/').filter(Boolean)
    const own = names.at(-1) ?? ''
    return isNamed(own) || fitsGlob(own) ? 2 : Number(names.some(isNamed))
  }
}
