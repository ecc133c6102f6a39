// Plans for one repository.

import type { GitItem } from '../../../messages/index.ts'
import { unlessGitFails } from '../objects/history.ts'
import { isDeleted, mainFolderFor } from '../read/main-repository.ts'
import { sameMeaning, sameOwnMeaning } from '../state/compare.ts'
import { addedRoots, tipsOf } from '../state/roots.ts'
import type { GitState } from '../state/state.ts'
import type { LoadedChange, PlanContext } from './context.ts'
import { type Direction, describeInPlace, describeWhole } from './describe.ts'
import { takeBackInPlace } from './in-place.ts'
import { joinAdjacent } from './join.ts'
import { reconnected } from './reconnect.ts'
import { repositorySubject, someOf } from './stays.ts'
import { omittedFrom, whyNotRemoved, whyNotRestored } from './whole.ts'

export interface RepositoryRequest {
  worktree: string
  dotGit: string
  now: GitState | undefined
  /** Newest first. */
  changes: readonly LoadedChange[]
  direction: Direction
}

export interface RepositoryPlan {
  /** Absent if nothing would change. */
  step?: LoadedChange
  items: GitItem[]
}

/** What stays is added to the context. */
export function planRepository(context: PlanContext, request: RepositoryRequest): RepositoryPlan {
  const { now, changes } = request
  let planned = now
  let isWhole = false
  for (const change of joinAdjacent(context.blobs, changes)) {
    const { before, after, isSwap } = change
    if (before && after && planned && !isSwap) planned = takeBackInPlace(context, [planned, after, before])
    else if (maySwap(context, request, change, planned)) [planned, isWhole] = [before, true]
  }
  if (!now && !planned) return { items: [] }
  if (!now && planned) planned = reconnected(context, request.dotGit, planned)
  return now && planned && !isWhole ? inPlacePlan(context, request, now, planned) : wholePlan(context, request, planned)
}

/** Whether a change that created, deleted or replaced the repository can be taken back, and still needs to be. */
function maySwap(
  context: PlanContext,
  request: RepositoryRequest,
  { before, after }: LoadedChange,
  planned: GitState | undefined,
): boolean {
  const { blobs, path, stays } = context
  const refuse = (what: string, reason: string): false => {
    stays.addSentence(repositorySubject(path), `${what}, because ${reason}.`)
    return false
  }
  if (!before && !planned) return false
  if (after && !planned)
    return refuse(`The changes to the repository ${path} are not taken back`, 'it has been deleted since')
  const notBack = `The earlier repository ${path} does not come back`
  if (before && planned && !after)
    return !sameOwnMeaning(blobs, before, planned) && refuse(notBack, 'another is in its place')
  const recorded = recordedStates(request)
  const notRemoved = planned && after && whyNotRemoved(context, { now: request.now, planned, left: after, recorded })
  if (notRemoved)
    return refuse(before ? `${notBack}, and the new one stays` : `The repository ${path} stays`, notRemoved)
  const notRestored = before && whyNotRestored(context, request.worktree, request.dotGit, before)
  return notRestored ? refuse(notBack, notRestored) : true
}

/** The whole states that the changes know, newest first. */
function recordedStates({ changes }: RepositoryRequest): GitState[] {
  return changes.flatMap(({ before, after }) => [after, before].flatMap((state) => (state?.surroundings ? state : [])))
}

function wholePlan(
  { path, stays }: PlanContext,
  request: RepositoryRequest,
  planned: GitState | undefined,
): RepositoryPlan {
  const { now } = request
  const main = planned && mainFolderFor(request.dotGit, planned)
  const deletedMain = main && isDeleted(main) ? planned?.surroundings?.main : undefined
  const omitted = someOf([planned ?? [], deletedMain ?? []].flat().flatMap(omittedFrom))
  if (omitted) {
    const message = `Belay has no copy of ${omitted} in ${path}, so that part does not come back.`
    stays.addSentence({ ...repositorySubject(path), name: omitted }, message)
  }
  // The recorded surroundings are used, because `git gc` changes the current ones, and with them the step's id.
  const surroundings = recordedStates(request)[0]?.surroundings ?? now?.surroundings
  const before: GitState | undefined = now && { ...now, surroundings, isSwapped: true }
  const after: GitState | undefined = planned && { ...planned, isSwapped: true }
  const item = describeWhole(path, before, after)
  const withMain = `The repository ${path} comes back, and so does its main repository ${main}.`
  return { step: { before, after }, items: [deletedMain ? { ...item, message: withMain } : item] }
}

function inPlacePlan(
  context: PlanContext,
  { changes, direction }: RepositoryRequest,
  now: GitState,
  planned: GitState,
): RepositoryPlan {
  const { blobs, path, stays } = context
  const [before, after] = [meaningOnly(now, changes), meaningOnly(planned, changes)]
  if (sameMeaning(blobs, before, after)) return { items: [] }
  if (now.surroundings?.isHalfDeleted) {
    stays.add(repositorySubject(path), 'its objects folder or its refs folder is missing')
    return { items: [] }
  }
  if (!hasObjectsFor(context, now, after)) {
    stays.add(
      repositorySubject(path),
      'commits or staged files that it would need have been deleted, and Belay has no copy',
    )
    return { items: [] }
  }
  const original = changes.at(-1)?.before ?? planned
  return { step: { before, after }, items: describeInPlace(blobs, path, { now, planned, original }, direction) }
}

/** The shallow commits are those of the changes, since `git gc` may shorten the current list. */
function meaningOnly(state: GitState, changes: readonly LoadedChange[]): GitState {
  const shallow = changes.flatMap(({ before, after }) => [...(before?.shallow ?? []), ...(after?.shallow ?? [])])
  return { ...state, shallow: [...new Set(shallow)].sort(), surroundings: undefined, isSwapped: undefined }
}

function hasObjectsFor({ blobs, history }: PlanContext, now: GitState, planned: GitState): boolean {
  const roots = addedRoots(blobs, now, planned)
  // A partial clone lacks trees and blobs by design, and fetches them when it needs them.
  const isPartial = now.surroundings?.packs.some((name) => name.endsWith('.promisor'))
  const tips = new Set(tipsOf(planned))
  if (history.lookUp(isPartial ? roots.filter((id) => tips.has(id)) : roots).includes(undefined)) return false
  const lines = unlessGitFails(() => history.objects(roots, tipsOf(now)))
  return lines !== undefined && (isPartial || !lines.some((line) => line.startsWith('?')))
}
