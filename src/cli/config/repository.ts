// Finds the root of a repository without starting git, on this machine or on the far side of a workspace.
import { stat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { throwIfLinkDown } from '../../messages/index.ts'
import { farWorkspace } from '../setup/workspace.ts'

/**
 * The folders from the root of the repository down to `folder`, or only `folder` if it is in none. A linked worktree and
 * a submodule are roots of their own. The search ends at a workspace's root, above which nothing can be read.
 */
export async function foldersDownTo(folder: string): Promise<string[]> {
  const upwards = foldersUpFrom(folder, farWorkspace()?.root)
  const roots = await Promise.all(upwards.map(isRoot))
  return upwards.slice(0, Math.max(roots.indexOf(true), 0) + 1).reverse()
}

function foldersUpFrom(folder: string, last: string | undefined): string[] {
  return folder === last || folder === dirname(folder) ? [folder] : [folder, ...foldersUpFrom(dirname(folder), last)]
}

async function isRoot(folder: string): Promise<boolean> {
  return (await Promise.all(['.git', '.git/HEAD'].map((path) => isFile(folder, path)))).includes(true)
}

async function isFile(worktree: string, path: string): Promise<boolean> {
  const far = farWorkspace()?.toolsFor('')
  try {
    return far ? (await far.readFile({ worktree, path })).kind === 'file' : (await stat(join(worktree, path))).isFile()
  } catch (error) {
    throwIfLinkDown(error)
    return false
  }
}
