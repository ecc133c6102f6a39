import { isAbsolute, relative, sep } from 'node:path'

/** Like `path.resolve`, but keeps `..`, because `link/..` is the parent of the link's target. */
export function joinUnresolved(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path
}

/** The path relative to `folder`, with forward slashes, or `undefined` if it lies outside. */
export function relativeWithin(folder: string, path: string): string | undefined {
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

/** The folders that contain a path, outermost first. The worktree itself is left out. */
export function ancestorsOf(path: string): string[] {
  const parent = parentOf(path)
  return parent ? [...ancestorsOf(parent), parent] : []
}

export function isUnder(folder: string, path: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`)
}

/** Sorts by path, which puts a folder before its contents. */
export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path)
}
