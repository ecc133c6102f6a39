// Where a change at a path really lands. This runs on the machine that has the files.
import { readFile, stat } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { isGitPath } from '../../messages/index.ts'
import { followLinks } from '../../permissions/index.ts'

/**
 * For each path, the real places that an undo of it changes. A link at the end of a path is replaced, and not followed.
 * A path that stands for git's state also gives the folders which hold that state.
 */
export async function placesChangedAt(worktree: string, paths: readonly string[]): Promise<string[][]> {
  const found: string[][] = []
  for (const path of paths) {
    const place = resolve(worktree, path)
    const own = join(await withoutLinks(dirname(place)), basename(place))
    found.push([own, ...(isGitPath(path) ? await gitFoldersOf(place) : [])])
  }
  return found
}

/** In a linked worktree or a submodule, `.git` only points to them. */
async function gitFoldersOf(dotGit: string): Promise<string[]> {
  const pointer = /^gitdir: (.+)/.exec(await smallFileAt(dotGit))?.[1]
  const own = await withoutLinks(pointer ? resolve(dirname(dotGit), pointer) : dotGit)
  return [own, await withoutLinks(resolve(own, (await smallFileAt(join(own, 'commondir'))).trim()))]
}

/** Empty for anything but a small regular file, since reading a pipe would never end. */
async function smallFileAt(path: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined)
  return stats?.isFile() && stats.size < 65_536 ? readFile(path, 'utf8').catch(() => '') : ''
}

async function withoutLinks(path: string): Promise<string> {
  return (await followLinks(path)) ?? path
}
