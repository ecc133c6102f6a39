import { codeOf } from '../../errors.ts'
import type { ObjectView, Pool } from './pool.ts'

/** Answers questions about commits and trees. It ignores starting points that do not exist. */
export class History {
  readonly #pool: Pool
  readonly #view: ObjectView

  constructor(pool: Pool, view: ObjectView) {
    this.#pool = pool
    this.#view = view
  }

  /** The commits that `tips` lead to and `excluded` do not. */
  commits(tips: readonly string[], excluded: readonly string[]): string[] {
    return this.#walk([], tips, excluded)
  }

  /** Like `commits`, for all objects. A line is an id, then maybe a path. A missing object starts with `?`. */
  objects(tips: readonly string[], excluded: readonly string[]): string[] {
    return this.#walk(['--objects', '--missing=print'], tips, excluded)
  }

  /** It answers `false` if the history is too damaged to tell. */
  isAncestor(ancestor: string, commit: string): boolean {
    return unlessGitFails(() => this.commits([ancestor], [commit]).length === 0) ?? false
  }

  /** The id that each name stands for, or `undefined` where there is no such object. */
  lookUp(names: readonly string[]): (string | undefined)[] {
    if (names.length === 0) return []
    const lines = this.#pool.git(['cat-file', '--batch-check=%(objectname)'], names, this.#view).split('\n')
    return names.map((_, at) => (lines[at]?.includes(' ') ? undefined : lines[at]))
  }

  /** The paths that differ between two commits. An unborn branch has no commit, and counts as empty. */
  changedPaths(a: string | undefined, b: string | undefined): Set<string> {
    if (a === b) return new Set()
    const args = a && b ? ['diff-tree', '-rz', '--name-only', a, b] : ['ls-tree', '-rz', '--name-only', `${a ?? b}`]
    return new Set(this.#pool.git(args, [], this.#view).split('\0'))
  }

  filesOf(tree: string): { path: string; mode: number; id: string }[] {
    const output = this.#pool.git(['ls-tree', '-rz', tree], [], this.#view)
    return [...output.matchAll(/(\d+) \w+ (\w+)\t([^\0]*)\0/g)].map(([, mode = '', id = '', path = '']) => ({
      path,
      mode: Number.parseInt(mode, 8),
      id,
    }))
  }

  #walk(options: readonly string[], tips: readonly string[], excluded: readonly string[]): string[] {
    if (tips.length === 0) return []
    const lines = [...new Set([...tips, ...excluded.map((id) => `^${id}`)])]
    const output = this.#pool.git(['rev-list', ...options, '--ignore-missing', '--stdin'], lines, this.#view)
    return output.split('\n').filter(Boolean)
  }
}

/** Returns `undefined` if git fails, as it does where a commit's parent is missing. */
export function unlessGitFails<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch (error) {
    if (codeOf(error) === 'git-failed') return undefined
    throw error
  }
}

export function idOfLine(line: string): string {
  return line.split(' ', 1)[0] ?? ''
}
