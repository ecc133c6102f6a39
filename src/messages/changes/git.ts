/** A change to git's state in one repository. It goes into events and HTTP replies, so it holds no content. */
export interface GitChange {
  /** The repository's `.git`, relative to the worktree: `.git`, `vendor/lib/.git` or `../.git`. */
  path: string
  /** The opaque id of the stored state before the change. It is absent if there was no repository. */
  before?: string
  /** The opaque id of the stored state after the change. It is absent if there was no repository. */
  after?: string
  /** Names what changed, as in "HEAD", "branch main" and "index". Patches from earlier versions do not have it. */
  parts?: string[]
}

/** What an undo or redo does with one part of git's state. */
export interface GitItem {
  /** The same path as in `GitChange`. */
  repository: string
  kind: 'repository' | 'head' | 'branch' | 'tag' | 'stash' | 'index' | 'config' | 'hook' | 'operation' | 'push'
  name?: string
  outcome: 'restored' | 'merged' | 'stays'
  /** True if the change was found by comparison, which cannot tell who made it. */
  doubtful: boolean
  /** One plain sentence, for a person and for the model. It never holds config values or the content of a hook. */
  message: string
}

/** Whether a path in a patch or a report stands for git's state. No file change has such a path. */
export function isGitPath(path: string): boolean {
  return path === '.git' || path.endsWith('/.git')
}

/** Whether a path is a `.git` or lies in one. Case is ignored, as some file systems ignore it. */
export function isInGit(path: string): boolean {
  return path.toLowerCase().split('/').some(isGitPath)
}
