import { keysThatDiffer } from '../formats/config.ts'
import { parseReflog, type ReflogEntry } from '../formats/reflog.ts'
import { isObjectId } from '../formats/refs.ts'
import type { Blobs } from './blobs.ts'
import { CONFIG_FILES, contentOf, type GitState, headCommitOf, isLink, isLinked } from './state.ts'

/** Compares small values whose keys are in a fixed order: ref values, stored files, an index or a stash. */
export function same<T>(a: T, b: T): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b)
}

export function namesThatDiffer<T>(a: Record<string, T>, b: Record<string, T>): string[] {
  return [...new Set([...Object.keys(a), ...Object.keys(b)])].filter((name) => !same(a[name], b[name])).sort()
}

/** The branches and tags that changed. A tag that a fetch brought along is the remote's, and does not count. */
export function changedRefs(blobs: Blobs, before: GitState, after: GitState): string[] {
  const isFetchedTag = (name: string): boolean => {
    if (!name.startsWith('refs/tags/') || before.refs[name] !== undefined || !fetchRan(before, after)) return false
    return contentOf(blobs, after.surroundings?.files.FETCH_HEAD).includes(`\ttag '${name.slice(10)}' of `)
  }
  return namesThatDiffer(before.refs, after.refs).filter((name) => !isFetchedTag(name))
}

/** The settings files that changed. A config file's layout and comments do not count. */
export function changedSettings(blobs: Blobs, a: GitState, b: GitState): string[] {
  return namesThatDiffer(a.settings, b.settings).filter((name) => {
    const [left, right] = [a.settings[name], b.settings[name]]
    if (!CONFIG_FILES.includes(name) || isLink(left) || isLink(right)) return true
    return keysThatDiffer(contentOf(blobs, left), contentOf(blobs, right)).length > 0
  })
}

export function sameOperation(a: GitState, b: GitState): boolean {
  return namesThatDiffer(a.operation, b.operation).length === 0
}

export function sameMeaning(blobs: Blobs, before: GitState, after: GitState): boolean {
  return (
    sameCheckout(before, after) &&
    same(before.stash, after.stash) &&
    changedRefs(blobs, before, after).length === 0 &&
    changedSettings(blobs, before, after).length === 0
  )
}

/** Compares only what deleting the repository would lose. For a linked worktree, that leaves out all it shares. */
export function sameOwnMeaning(blobs: Blobs, before: GitState, after: GitState): boolean {
  return isLinked(before) && isLinked(after) ? sameCheckout(before, after) : sameMeaning(blobs, before, after)
}

/**
 * Whether the repository was deleted and another put in its place, as by `rm -rf .git && git init`. One that has lost
 * objects or folders counts too, since it has to be built again.
 */
export function isReplacement(blobs: Blobs, before: GitState, after: GitState): boolean {
  if (before.format !== after.format) return true
  if (!before.surroundings || !after.surroundings) return false
  if (before.surroundings.pointer?.gitDir !== after.surroundings.pointer?.gitDir) return true
  if (mustBeRebuilt(after) && !mustBeRebuilt(before)) return true
  if (before.surroundings.folder.identity === after.surroundings.folder.identity) return false
  // A copy of the folder is still the same repository, which its reflog shows.
  const [oldLog, newLog] = [before, after].map((state) => state.surroundings?.files['logs/HEAD'])
  if (!oldLog || oldLog.hash === newLog?.hash) return false
  // Expiring a reflog keeps its file. A new repository has none, or one that starts from nothing.
  if (!newLog) return true
  const [oldest, first] = [reflogOf(blobs, before, 'HEAD'), reflogOf(blobs, after, 'HEAD')[0]]
  return oldest.length > 0 && !!first && !isObjectId(first.from) && !oldest.some(({ text }) => text === first.text)
}

/** A git folder behind a pointer may be shared, and is never built again in place. */
export function mustBeRebuilt({ surroundings }: GitState): boolean {
  return Boolean(surroundings?.hasLostObjects ?? surroundings?.isHalfDeleted) && !surroundings?.pointer
}

export function fetchRan(before: GitState | undefined, after: GitState): boolean {
  const time = after.surroundings?.fetchedAt ?? 0
  return time !== 0 && time !== before?.surroundings?.fetchedAt
}

export function reflogOf(blobs: Blobs, state: GitState | undefined, ref: string): ReflogEntry[] {
  return parseReflog(contentOf(blobs, state?.surroundings?.files[`logs/${ref}`]))
}

export function newReflogEntries(
  blobs: Blobs,
  before: GitState | undefined,
  after: GitState,
  ref: string,
): ReflogEntry[] {
  if (same(before?.surroundings?.files[`logs/${ref}`], after.surroundings?.files[`logs/${ref}`])) return []
  // Two entries from the same second can have the same text, so each old one accounts for only one.
  const known = new Map<string, number>()
  for (const { text } of reflogOf(blobs, before, ref)) known.set(text, (known.get(text) ?? 0) + 1)
  return reflogOf(blobs, after, ref).filter(({ text }) => {
    const left = known.get(text) ?? 0
    known.set(text, left - 1)
    return left <= 0
  })
}

function sameCheckout(a: GitState, b: GitState): boolean {
  const sameHead = a.head === b.head && headCommitOf(a) === headCommitOf(b)
  return a.format === b.format && sameHead && same(a.index, b.index) && sameOperation(a, b)
}
