import { join } from 'node:path'
import { readTextOrEmpty, realPathOf } from '../files.ts'
import { ancestorsOf, childOf } from '../paths.ts'
import { targetOf } from './formats/refs.ts'
import { locate, pathsAbove } from './read/location.ts'

type HeadOver = { repository: string; head: string } | undefined

/** The `.git` that governs a worktree-relative path, and what its HEAD names: `refs/heads/<name>` or `detached`. */
export function headOver(worktreePath: string, path: string): HeadOver {
  return headFinder(worktreePath)(path)
}

/** Does the same for many paths, and looks in each folder once. */
export function headFinder(worktreePath: string): (path: string) => HeadOver {
  const worktree = realPathOf(worktreePath)
  const above = pathsAbove(worktree)
  const heads = new Map<string, string>()
  return (path) => {
    const within = ['', ...ancestorsOf(path)].reverse().map((folder) => childOf(folder, '.git'))
    for (const repository of [...within, ...above]) {
      const head = heads.get(repository) ?? headAt(join(worktree, repository))
      heads.set(repository, head)
      if (head) return { repository, head: targetOf(head) ?? 'detached' }
    }
    return undefined
  }
}

function headAt(dotGit: string): string {
  try {
    const location = locate(dotGit)
    return location ? readTextOrEmpty(`${location.gitDir}/HEAD`).trim() : ''
  } catch {
    // Git too looks further up when a `.git` cannot be read.
    return ''
  }
}
