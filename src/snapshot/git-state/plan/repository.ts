// Plans for one repository.

import type { GitItem } from '../../../messages/index.ts'
import { unlessGitFails } from '../objects/history.ts'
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

/** Returns no step if nothing would change. What stays is added to the context. */
export function planRepository(
  context: PlanContext,
  request: RepositoryRequest,
): { step?: LoadedChange; items: GitItem[] } {
  const { blobs, path, stays } = context
  const { now, changes, direction } = request
  const subject = repositorySubject(path)
  const recorded = changes.flatMap(({ before, after }) =>
    [after, before].flatMap((state) => (state?.surroundings ? state : [])),
  )
  let planned = now
  let isWhole = false
  for (const { before, after, isSwap } of joinAdjacent(blobs, changes)) {
    if (!before && !planned) continue
    if (after && !planned) {
      stays.addSentence(
        subject,
        `The changes to the repository ${path} are not taken back, because it has been deleted since.`,
      )
    } else if (before && planned && !after) {
      if (!sameOwnMeaning(blobs, before, planned)) {
        stays.addSentence(
          subject,
          `The deleted repository ${path} does not come back, because another is in its place.`,
        )
      }
    } else if (before && after && planned && !isSwap) {
      planned = takeBackInPlace(context, [planned, after, before])
    } else {
      const notRemoved = planned && after && whyNotRemoved(context, { now, planned, left: after, recorded })
      const notRestored = before && whyNotRestored(context, request.worktree, request.dotGit, before)
      if (notRemoved && before) {
        stays.addSentence(
          subject,
          `The earlier repository ${path} does not come back in place of this one, because ${notRemoved}.`,
        )
      } else if (notRemoved) stays.add(subject, notRemoved)
      else if (notRestored) stays.addSentence(subject, `${subject.phrase} does not come back, because ${notRestored}.`)
      else [planned, isWhole] = [before, true]
    }
  }
  if (!now && !planned) return { items: [] }
  if (!now && planned) planned = reconnected(context, request.dotGit, planned)
  if (!now || !planned || isWhole) {
    const omitted = planned ? omittedFrom(planned) : []
    if (omitted.length > 0) {
      const message = `Belay has no copy of ${someOf(omitted)} in ${path}, so that part does not come back.`
      stays.addSentence({ ...subject, name: someOf(omitted) }, message)
    }
    // The recorded surroundings are used, because `git gc` changes the current ones, and with them the step's id.
    const isSwapped = true as const
    const before = now && { ...now, surroundings: recorded[0]?.surroundings ?? now.surroundings, isSwapped }
    return {
      step: { before, after: planned && { ...planned, isSwapped } },
      items: [describeWhole(path, before, planned)],
    }
  }
  const [before, after] = [meaningOnly(now, changes), meaningOnly(planned, changes)]
  if (sameMeaning(blobs, before, after)) return { items: [] }
  if (!hasObjectsFor(context, now, after)) {
    stays.add(subject, 'commits or staged files that it would need have been deleted, and Belay has no copy')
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
