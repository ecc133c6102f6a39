import { type GitChange, type GitItem, messageOf } from '../../../messages/index.ts'
import { isStoreFailure } from '../../errors.ts'
import { History } from '../objects/history.ts'
import { Pool } from '../objects/pool.ts'
import { dotGitAt } from '../read/location.ts'
import { branchesHeldElsewhere } from '../read/worktrees.ts'
import type { GitRecorder, Recording } from '../recorder.ts'
import { storedBlobs } from '../state/blobs.ts'
import { describePush } from '../state/remotes.ts'
import { type GitState, isLinked, keepsGitDir } from '../state/state.ts'
import { loadState, pinState, saveState, UNREADABLE } from '../state/storage.ts'
import type { LoadedChange } from './context.ts'
import type { Direction } from './describe.ts'
import { pushedCommits, pushesToName } from './pushed.ts'
import { planRepository, type RepositoryPlan } from './repository.ts'
import { repositorySubject, Stays } from './stays.ts'

/** One repository that the changes touch. */
interface Target {
  path: string
  /** Absent if the repository cannot be reached or read now. */
  dotGit?: string
  now?: Recording | undefined
  changes: LoadedChange[]
  stays: Stays
}

const SHARED_KINDS: readonly GitItem['kind'][] = ['branch', 'tag', 'stash', 'config', 'hook', 'push']

/**
 * Takes `changes` back in the order given, newest first, against the repositories as they are now. It changes nothing
 * of the user's. Each step leads from a repository's state now to its planned state, and both are pinned for `owner`.
 * To redo, pass the steps back in as `changes`.
 */
export function planGit(
  recorder: GitRecorder,
  owner: string,
  changes: readonly GitChange[],
  direction: Direction,
): { steps: GitChange[]; items: GitItem[] } {
  const { repository } = recorder
  const paths = [...new Set(changes.map(({ path }) => path))].sort()
  const targets = paths.map((path) => openTarget(recorder, path, changes))
  const keep = (state: GitState): string => {
    const id = saveState(repository, state)
    pinState(repository, owner, id)
    return id
  }
  const steps: GitChange[] = []
  const found: { item: GitItem; scope: string }[] = []
  // Linked worktrees go first, since one that is removed no longer holds on to its branch.
  const leaving = new Set<string>()
  const rank = ({ now }: Target): number => (now && isLinked(now.state) ? 0 : 1)
  for (const target of targets.sort((a, b) => rank(a) - rank(b))) {
    const { path, now, stays } = target
    const { step, items } = planTarget(recorder, target, direction, leaving)
    if (step)
      steps.push({
        path,
        ...(step.before && { before: keep(step.before) }),
        ...(step.after && { after: keep(step.after) }),
      })
    if (step?.before && !step.after && now && !keepsGitDir(step.before)) leaving.add(now.location.gitDir)
    for (const item of [...items.map((each) => ({ ...each, doubtful: direction === 'undo' })), ...stays.items]) {
      found.push({ item, scope: (SHARED_KINDS.includes(item.kind) && now?.location.commonDir) || path })
    }
  }
  return { steps: steps.sort((a, b) => (a.path < b.path ? -1 : 1)), items: withoutRepeats(found) }
}

function openTarget(recorder: GitRecorder, path: string, all: readonly GitChange[]): Target {
  const stays = new Stays(path)
  const subject = repositorySubject(path)
  const dotGit = dotGitAt(recorder.worktreePath, path)
  const load = (id: string | undefined): GitState | undefined => (id ? loadState(recorder.repository, id) : undefined)
  const changes: LoadedChange[] = []
  for (const { before, after } of all.filter((change) => change.path === path)) {
    if (before !== UNREADABLE && after !== UNREADABLE) changes.push({ before: load(before), after: load(after) })
    else
      stays.addSentence(subject, `A change to the repository ${path} stays, because it could not be read at the time.`)
  }
  try {
    if (dotGit) return { path, dotGit, now: recorder.record(dotGit), changes, stays }
    // Where there is to be no repository and none can be reached, there is nothing to do or say.
    if (changes.at(-1)?.before) stays.add(subject, 'a symbolic link is in the place of its folder')
  } catch (error) {
    // A store that takes no write says nothing about the repository, and must not make the undo a partial one.
    if (isStoreFailure(error, recorder.repository.path)) throw error
    stays.add(subject, `it cannot be read: ${messageOf(error)}`)
  }
  return { path, changes, stays }
}

function planTarget(
  { repository, worktreePath }: GitRecorder,
  { path, dotGit, now, changes, stays }: Target,
  direction: Direction,
  leaving: ReadonlySet<string>,
): RepositoryPlan {
  const blobs = storedBlobs(repository)
  const isUndo = direction === 'undo'
  const states = [now?.state, ...changes.flatMap(({ before, after }) => [after, before])].flatMap(
    (state) => state ?? [],
  )
  const format = states[0]?.format
  if (!format) return { items: [] }
  const history = new History(new Pool(repository, format), {
    alternates: now ? [`${now.location.commonDir}/objects`] : [],
    shallow: [...new Set(states.flatMap((state) => (state.format === format ? state.shallow : [])))],
  })
  const pushed = isUndo ? pushedCommits(blobs, history, changes, now?.state) : new Set<string>()
  for (const push of isUndo ? pushesToName({ blobs, history, pushed }, changes, now?.state) : []) {
    stays.addSentence({ kind: 'push', name: push.name, phrase: 'The push' }, describePush(push))
  }
  if (!dotGit) return { items: [] }
  const heldElsewhere = now ? branchesHeldElsewhere(now.location, leaving) : new Set<string>()
  const request = { worktree: worktreePath, dotGit, now: now?.state, changes, direction }
  return planRepository({ path, repository, blobs, history, pushed, heldElsewhere, leaving, stays }, request)
}

/** Linked worktrees share their refs and config, so all see the same change. The one that acts on it reports it. */
function withoutRepeats(found: readonly { item: GitItem; scope: string }[]): GitItem[] {
  const keyOf = ({ item, scope }: (typeof found)[number]): string => `${scope}\0${item.kind}\0${item.name}`
  const reporters = new Map<string, string>()
  for (const staying of [true, false]) {
    for (const entry of found)
      if ((entry.item.outcome === 'stays') === staying) reporters.set(keyOf(entry), entry.item.repository)
  }
  const items = found.filter((entry) => reporters.get(keyOf(entry)) === entry.item.repository).map(({ item }) => item)
  return items.sort((a, b) => (a.repository < b.repository ? -1 : Number(a.repository > b.repository)))
}
