// Decides whether a whole repository may be removed or brought back.
import { statOf } from '../../files.ts'
import { recordsNewCommit } from '../formats/reflog.ts'
import { History } from '../objects/history.ts'
import { Pool } from '../objects/pool.ts'
import { gitDirOf, mayCreateGitDir } from '../read/location.ts'
import { mainFolderFor } from '../read/main-repository.ts'
import { namesThatDiffer, reflogOf, sameOwnMeaning } from '../state/compare.ts'
import { type GitState, headCommitOf, isLinked } from '../state/state.ts'
import type { PlanContext } from './context.ts'
import { someOf } from './stays.ts'

/**
 * `planned` is the repository with all newer changes taken back, and `left` is how the change that made it left it.
 * `recorded` are the states that the changes know, newest first.
 */
export function whyNotRemoved(
  context: PlanContext,
  states: { now: GitState | undefined; planned: GitState; left: GitState; recorded: readonly GitState[] },
): string | undefined {
  const { now, planned, left, recorded } = states
  const { blobs, pushed } = context
  if (pushed.size > 0 && !isLinked(left)) return 'commits that were made in it have been pushed'
  if (headCommitOf(planned) !== headCommitOf(left)) return 'you have committed in it or moved its HEAD since'
  if (!sameOwnMeaning(blobs, left, planned)) return 'you have changed something in it since'
  if (!now?.surroundings) return undefined
  const known = new Set(recorded.flatMap((state) => reflogOf(blobs, state, 'HEAD').map(({ to }) => to)))
  const hasOwnCommit = reflogOf(blobs, now, 'HEAD').some((entry) => recordsNewCommit(entry) && !known.has(entry.to))
  if (hasOwnCommit) return 'you have committed in it since'
  // A submodule's git folder stays where it is, so nothing in it is lost.
  if (now.surroundings.pointer && !isLinked(now)) return undefined
  if (!isLinked(now) && !sameSurroundings(context, recorded[0] ?? left, now)) {
    return 'its notes, submodules or linked worktrees have changed since'
  }
  const omitted = omittedFrom(now)
  return omitted.length > 0 ? `Belay has no copy of its ${someOf(omitted)}` : undefined
}

export function whyNotRestored(
  context: PlanContext,
  worktree: string,
  dotGit: string,
  state: GitState,
): string | undefined {
  const { surroundings } = state
  if (!surroundings) return 'it was deleted by someone else'
  const gitDir = gitDirOf(dotGit, state)
  if (surroundings.pointer && statOf(`${gitDir}/HEAD`)) return undefined
  if (surroundings.pointer && !mayCreateGitDir(worktree, gitDir) && !mainFolderFor(dotGit, state))
    return 'its git folder was outside the worktree'
  const commit = headCommitOf(state)
  const borrows = surroundings.files['objects/info/alternates'] !== undefined
  const isLost =
    commit &&
    !borrows &&
    !isLinked(state) &&
    !new History(new Pool(context.repository, state.format), {}).lookUp([commit])[0]
  return isLost || surroundings.omitted.includes('objects') ? 'Belay has no copy of its commits' : undefined
}

/** The parts of a repository and its submodules that were not kept. */
export function omittedFrom({ surroundings }: GitState): string[] {
  const inner = Object.entries(surroundings?.inner ?? {})
  const nested = inner.flatMap(([path, state]) => omittedFrom(state).map((name) => `${path}/${name}`))
  return [...(surroundings?.omitted ?? []), ...nested]
}

/** Compares the work that a repository holds outside its meaning. What a fetch or `git gc` changes does not count. */
function sameSurroundings(context: PlanContext, a: GitState, b: GitState): boolean {
  const refs = namesThatDiffer(a.surroundings?.refs ?? {}, b.surroundings?.refs ?? {})
  if (refs.some((name) => !/^refs\/(remotes|prefetch)\//.test(name))) return false
  return Object.entries(b.surroundings?.inner ?? {}).every(([path, fresh]) => {
    const old = a.surroundings?.inner[path]
    return old && sameOwnMeaning(context.blobs, old, fresh) && sameSurroundings(context, old, fresh)
  })
}
