import { join } from 'node:path'
import { readTextOrEmpty, realPathOf } from '../files.ts'
import { ancestorsOf, childOf } from '../paths.ts'
import { targetOf } from './formats/refs.ts'
import { locate, pathsAbove } from './read/location.ts'

/** The `.git` that governs a worktree-relative path, and what its HEAD names: `refs/heads/<name>` or `detached`. */
export function headOver(worktreePath: string, path: string): { repository: string; head: string } | undefined {
  const worktree = realPathOf(worktreePath)
  const within = ['', ...ancestorsOf(path)].reverse().map((folder) => childOf(folder, '.git'))
  for (const repository of [...within, ...pathsAbove(worktree)]) {
    const head = headAt(join(worktree, repository))
    if (head) return { repository, head: targetOf(head) ?? 'detached' }
  }
  return undefined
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
