// What other programs keep in a git folder. An undo does not change it, so it says when a command has.
import { fetchRan, namesThatDiffer } from './compare.ts'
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

/**
 * A sentence for each kind of ref, such as git's notes, that has changed and that no undo moves. What a fetch brings is
 * the remote's. Only the first ref of a kind is named, since a tool may write thousands.
 */
export function otherRefsChanged(before: GitState, after: GitState): string[] {
  const [old, fresh] = [before.surroundings?.refs ?? {}, after.surroundings?.refs ?? {}]
  const mayBeFetched = (name: string): boolean =>
    fetchRan(before, after) && fresh[name] !== undefined && !name.startsWith('refs/notes/')
  const kinds = new Map<string, string[]>()
  for (const name of namesThatDiffer(old, fresh)) {
    if (/^refs\/(remotes|prefetch)\//.test(name) || mayBeFetched(name)) continue
    const kind = name.split('/', 2).join('/')
    if (!kinds.get(kind)?.push(name)) kinds.set(kind, [name])
  }
  return [...kinds].map(([kind, [first = '', ...others]]) => {
    const what = others.length > 0 ? `${first} and ${others.length} more under ${kind}` : first
    const was = old[first] ? ` ${first} was at ${old[first]}.` : ''
    return `Undo moves only branches, tags and the stash, so the change to ${what} stays.${was}`
  })
}
