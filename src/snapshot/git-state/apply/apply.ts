import { BelayError, type GitChange, type GitItem, messageOf } from '../../../messages/index.ts'
import { repositorySubject, Stays } from '../plan/stays.ts'
import { dotGitAt, locate } from '../read/location.ts'
import type { GitRecorder } from '../recorder.ts'
import type { GitState } from '../state/state.ts'
import { loadState } from '../state/storage.ts'
import { applyInPlace } from './in-place.ts'
import { applyWhole } from './whole.ts'

interface LoadedStep {
  path: string
  dotGit: string | undefined
  from: GitState | undefined
  to: GitState | undefined
}

/**
 * Makes the repositories match each step's `after`. After a crash or an error, calling it again finishes the job, and
 * calling it with `before` and `after` swapped rolls it back. What is by now in neither state is left alone.
 */
export function applyGit(
  recorder: GitRecorder,
  steps: readonly GitChange[],
  reflogMessage: string,
): { skipped: GitItem[] } {
  const load = (id: string | undefined): GitState | undefined => (id ? loadState(recorder.repository, id) : undefined)
  const loaded = steps.map(({ path, before, after }) => ({
    path,
    dotGit: dotGitAt(recorder.worktreePath, path),
    from: load(before),
    to: load(after),
  }))
  const skipped = loaded.sort(inSafeOrder).flatMap((step) => {
    try {
      return applyStep(recorder, step, reflogMessage).items
    } catch (error) {
      if (error instanceof BelayError) throw error
      const message = `Could not change the repository ${step.path}: ${messageOf(error)}.`
      throw new BelayError('git-failed', `${message} Remove the cause, and try again.`, { cause: error })
    }
  })
  return { skipped }
}

/**
 * A pointer leads into another repository's git folder, so it is removed before that repository and created after it.
 * Changes in place come in between: a removed worktree frees its branch, and a restored one needs its branch.
 */
function inSafeOrder(a: LoadedStep, b: LoadedStep): number {
  const rank = ({ from, to }: LoadedStep): number => {
    if (!to) return from?.surroundings?.pointer ? 0 : 1
    return !to.isSwapped ? 3 : to.surroundings?.pointer ? 4 : 2
  }
  const depth = ({ path }: LoadedStep): number => path.split('/').length * (path.startsWith('../') ? -1 : 1)
  return rank(a) - rank(b) || (a.to ? depth(a) - depth(b) : depth(b) - depth(a))
}

function applyStep(
  { repository, worktreePath }: GitRecorder,
  { path, dotGit, from, to }: LoadedStep,
  message: string,
): Stays {
  let reason: string | undefined
  if (!dotGit) reason = 'a symbolic link is in the place of its folder'
  else if (!from || !to || to.isSwapped) reason = applyWhole(repository, { worktree: worktreePath, dotGit, from, to })
  else {
    const location = locate(dotGit)
    if (location) return applyInPlace(repository, { path, location, from, to, message })
    reason = 'it was deleted in the meantime'
  }
  const stays = new Stays(path)
  if (reason) stays.addSentence(repositorySubject(path), `The repository ${path} is left as it is, because ${reason}.`)
  return stays
}
