// What other programs keep in a git folder. An undo does not change it, so it says when a command has.
import type { GitState } from './state.ts'

/** Git's own files that have no meaning for an undo, and the bookkeeping of Git LFS and git-annex. */
const OWN_NAMES = new RegExp(
  `^(${[
    '.*_(HEAD|MSG|EDITMSG|DESCRIPTION)|NOTES_MERGE_.*|.*\\.(log|lock|new|patch|diff)|tmp_.*|next-index-.*|index\\..*',
    'logs|info|objects|description|branches|remotes|rr-cache|lost-found|commondir|gitdir|locked|config\\.worktree',
    'lfs|annex',
  ].join('|')})$`,
)

/** The names in the git folder that differ between two states of one repository. */
export function otherFilesChanged({ surroundings: old }: GitState, { surroundings: fresh }: GitState): string[] {
  if (!old || !fresh) return []
  const paths = Object.keys({ ...old.files, ...fresh.files })
  const changed = paths
    .filter((path) => old.files[path]?.hash !== fresh.files[path]?.hash)
    .map((path) => path.replace(/\/.*/s, ''))
    .filter((name) => !OWN_NAMES.test(name))
  // What was too large to keep, such as the content of Git LFS, is only known to have gone.
  const gone = old.omitted.filter((name) => name !== 'objects' && !name.includes('/') && !fresh.omitted.includes(name))
  return [...new Set([...changed, ...gone])].sort()
}
