import { recordsNewCommit } from '../formats/reflog.ts'
import { isObjectId } from '../formats/refs.ts'
import { type History, unlessGitFails } from '../objects/history.ts'
import type { Blobs } from '../state/blobs.ts'
import { newReflogEntries } from '../state/compare.ts'
import { type Push, remoteRefsOf, remoteTraffic } from '../state/remotes.ts'
import { tipsOf } from '../state/roots.ts'
import type { GitState } from '../state/state.ts'
import type { LoadedChange, PlanContext } from './context.ts'

/** The commits that the changes made, and that a remote has by now. */
export function pushedCommits(
  blobs: Blobs,
  history: History,
  changes: readonly LoadedChange[],
  now: GitState | undefined,
): Set<string> {
  // What the changes themselves pushed counts even if its remote has since been removed.
  const sent = changes.flatMap(({ before, after }) => remoteTraffic(blobs, before, after).pushes)
  const remoteTips = [...Object.values(remoteRefsOf(now)), ...sent.flatMap(({ to }) => to ?? [])]
  if (remoteTips.length === 0) return new Set()
  const made = changes.flatMap((change) => unlessGitFails(() => commitsMadeBy(blobs, history, change)) ?? [])
  const unpushed = new Set(unlessGitFails(() => history.commits(made, remoteTips)))
  return new Set(made.filter((commit) => !unpushed.has(commit)))
}

/** The commits that are new in a change, apart from those that it fetched. An undo's own steps make none. */
function commitsMadeBy(blobs: Blobs, history: History, { before, after }: LoadedChange): string[] {
  if (!after?.surroundings || after.isSwapped) return []
  const known = new Set(before ? tipsOf(before) : [])
  const tips = [after.head, ...Object.values(after.refs)].filter((tip) => isObjectId(tip) && !known.has(tip))
  const { fetched } = remoteTraffic(blobs, before, after)
  const notFetched = history.commits(tips, [...known, ...fetched])
  if (tips.length === 0 || fetched.length === 0) return notFetched
  // A commit that was made, pushed and then fetched again is still the change's own.
  const logged = newReflogEntries(blobs, before, after, 'HEAD').filter(recordsNewCommit)
  return [...notFetched, ...logged.map(({ to }) => to).filter((commit) => !known.has(commit))]
}

/** The pushes that the changes made, and the later ones that sent commits of theirs. */
export function pushesToName(
  { blobs, history, pushed }: Pick<PlanContext, 'blobs' | 'history' | 'pushed'>,
  changes: readonly LoadedChange[],
  now: GitState | undefined,
): Push[] {
  const recorded = changes.filter(({ before, after }) => !(after ?? before)?.isSwapped && after?.surroundings)
  const own = recorded.flatMap(({ before, after }) => remoteTraffic(blobs, before, after).pushes)
  if (pushed.size === 0) return own
  const sentOwnCommit = ({ from, to }: Push): boolean =>
    unlessGitFails(() => history.commits(to ? [to] : [], from ? [from] : []))?.some((id) => pushed.has(id)) ?? true
  return [...own, ...remoteTraffic(blobs, recorded.at(-1)?.after, now).pushes.filter(sentOwnCommit)]
}
