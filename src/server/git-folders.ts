import { readFileSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { withoutLinks } from './caller.ts'

/** The real folders that hold a repository's state. In a linked worktree or a submodule, `.git` only points to them. */
export function gitFoldersOf(dotGit: string): string[] {
  const pointer = /^gitdir: (.+)/.exec(smallFileAt(dotGit))?.[1]
  const own = withoutLinks(pointer ? resolve(dirname(dotGit), pointer) : dotGit)
  return [own, withoutLinks(resolve(own, smallFileAt(join(own, 'commondir')).trim()))]
}

/** Empty for anything but a small regular file, since reading a pipe would block the server. */
function smallFileAt(path: string): string {
  try {
    const stats = statSync(path)
    return stats.isFile() && stats.size < 65_536 ? readFileSync(path, 'utf8') : ''
  } catch {
    return ''
  }
}
