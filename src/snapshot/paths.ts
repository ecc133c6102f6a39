import { isAbsolute, relative, sep } from 'node:path'

/** Unlike `resolve`, it leaves `link/..` for the system to follow. */
export function below(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path
}

/** The path from `folder`, with forward slashes, or `undefined` if it lies outside. */
export function within(folder: string, path: string): string | undefined {
  const names = relative(folder, path).split(sep)
  return names[0] === '..' || isAbsolute(names[0] ?? '') ? undefined : names.join('/')
}

/** In paths within a worktree, `''` is the worktree itself. */
export function childOf(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0))
}

/** Outermost first, without the worktree. */
export function ancestorsOf(path: string): string[] {
  const parent = parentOf(path)
  return parent ? [...ancestorsOf(parent), parent] : []
}

export function isUnder(folder: string, path: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`)
}

/** A folder sorts before all that is in it. */
export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path)
}
