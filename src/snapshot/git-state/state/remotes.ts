// Tells pushes from fetches. Both move a remote-tracking ref, but git names the cause in that ref's reflog.
import { parseConfig } from '../formats/config.ts'
import { isObjectId, type Refs, shortNameOf } from '../formats/refs.ts'
import type { Blobs } from './blobs.ts'
import { fetchRan, newReflogEntries } from './compare.ts'
import { contentOf, type GitState, headCommitOf } from './state.ts'

export interface Push {
  /** Such as `origin/main`. */
  name: string
  /** Where the remote's branch was, if it existed. */
  from: string | undefined
  /** Where the remote's branch is now, unless it was deleted. */
  to: string | undefined
}

export function remoteRefsOf(state: GitState | undefined): Refs {
  const all = Object.entries(state?.surroundings?.refs ?? {})
  return Object.fromEntries(all.filter(([name, value]) => name.startsWith('refs/remotes/') && isObjectId(value)))
}

/** What was sent to remotes between two captures, and the tips of what came from them. */
export function remoteTraffic(
  blobs: Blobs,
  before: GitState | undefined,
  after: GitState | undefined,
): { pushes: Push[]; fetched: string[] } {
  const [pushes, fetched]: [Push[], string[]] = [[], []]
  if (!after?.surroundings || (before && !before.surroundings)) return { pushes, fetched }
  const [old, fresh] = [remoteRefsOf(before), remoteRefsOf(after)]
  const didFetch = fetchRan(before, after)
  const fetchHead = didFetch ? contentOf(blobs, after.surroundings.files.FETCH_HEAD).toString() : ''
  const fetchHeads: string[] = fetchHead.match(/^[0-9a-f]{40,64}/gm) ?? []
  const localTips = new Set([headCommitOf(after), ...Object.values(after.refs)])
  for (const [ref, tip] of Object.entries(fresh)) {
    const added = newReflogEntries(blobs, before, after, ref)
    // Renaming a remote carries its old entries over to the new name.
    const entries = added.slice(added.findLastIndex(({ message }) => message.startsWith('remote: renamed')) + 1)
    const sent = entries.filter(({ message }) => message === 'update by push')
    fetched.push(...entries.filter((entry) => !sent.includes(entry)).map(({ to }) => to))
    const name = shortNameOf(ref)
    if (sent.length > 0)
      pushes.push({ name, from: isObjectId(sent[0]?.from) ? sent[0].from : undefined, to: sent.at(-1)?.to })
    if (added.length > 0 || old[ref] === tip) continue
    // The reflog is off or was expired. A ref that moved to a local tip without a fetch was pushed.
    if (before && localTips.has(tip) && !fetchHeads.includes(tip)) pushes.push({ name, from: old[ref], to: tip })
    else fetched.push(tip)
  }
  fetched.push(...fetchHeads.filter((tip) => !pushes.some(({ to }) => to === tip)))
  const gone = Object.keys(old).filter((ref) => fresh[ref] === undefined)
  const settings = gone.length > 0 ? parseConfig(contentOf(blobs, after.settings.config)) : []
  for (const ref of gone) {
    const name = shortNameOf(ref)
    // Removing a remote deletes all of its refs, and a fetch may prune those that it has not found.
    const isDeleted = settings.some(({ key, value: url }) => {
      const remote = /^remote\.(.*)\.url$/.exec(key)?.[1]
      if (remote === undefined || !name.startsWith(`${remote}/`)) return false
      return !didFetch || wasFound(fetchHead, name.slice(remote.length + 1), url)
    })
    if (isDeleted) pushes.push({ name, from: old[ref], to: undefined })
  }
  return { pushes, fetched }
}

/** `FETCH_HEAD` has the URL without its user's name and without `.git`. */
function wasFound(fetchHead: string, branch: string, url: string): boolean {
  return [...fetchHead.matchAll(/\tbranch '(.*)' of (.+)/g)].some(
    ([, name, from = '']) => name === branch && url.replace(/(\.git)?\/*$/, '').endsWith(from),
  )
}

export function describePush({ name, from, to }: Push): string {
  const was = from?.slice(0, 7)
  if (!to)
    return `The remote branch ${name}, which was at ${was}, is gone, and deleting it on the remote cannot be undone.`
  const effect = was ? `moved it from ${was} to ${to.slice(0, 7)}` : `created it at ${to.slice(0, 7)}`
  return `The push to ${name}, which ${effect}, cannot be undone.`
}
