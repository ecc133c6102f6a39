// Takes one change back in memory, in a repository that exists before and after it.
import { isObjectId, resolveRef, shortNameOf, targetOf } from '../formats/refs.ts'
import { mergeNamed } from '../merge/names.ts'
import { mergeSettings } from '../merge/settings.ts'
import { mergeIndex } from '../merge/staging.ts'
import { mergeStash } from '../merge/stash.ts'
import { unlessGitFails } from '../objects/history.ts'
import { changedRefs, same, sameOperation } from '../state/compare.ts'
import { branchesOfOperation, operationNameOf } from '../state/operation.ts'
import { type GitState, headCommitOf } from '../state/state.ts'
import type { PlanContext } from './context.ts'
import { HEAD, INDEX, keySubject, operationSubject, refSubject, settingsFileSubject, someOf } from './stays.ts'

/** The state as planned so far, the state that the change left, and the state that it started from. */
type Sides = readonly [now: GitState, after: GitState, before: GitState]

const CHANGED_SINCE = 'it has been changed since'

export function takeBackInPlace(context: PlanContext, sides: Sides): GitState {
  const [now, after, before] = sides
  const { blobs, stays } = context
  const names = changedRefs(blobs, before, after).filter((name) => now.refs[name] !== before.refs[name])
  const reasons = new Map<string, string>()
  const mergeRefs = (): GitState['refs'] => {
    const free = names.filter((name) => !reasons.has(name))
    const { merged, kept } = mergeNamed(now.refs, after.refs, before.refs, free)
    for (const name of kept) reasons.set(name, 'the name of another ref is in its way')
    return merged
  }
  for (const name of names) {
    const reason = whyRefStays(context, sides, name)
    if (reason) reasons.set(name, reason)
  }
  let refs = mergeRefs()
  // HEAD, its branch, the index and an operation only make sense together, so one obstacle keeps them all.
  const obstacle = whyCheckoutStays(context, sides, refs, reasons)
  if (obstacle) {
    for (const name of branchesInUse(context, now)) {
      if (names.includes(name) && !reasons.has(name)) reasons.set(name, `it is checked out, and ${obstacle}`)
    }
    refs = mergeRefs()
    reportCheckout(context, sides, obstacle)
  }
  for (const [name, reason] of reasons) stays.add(refSubject(name), reason)

  // A branch that stays keeps its upstream.
  const branchOfKey = (key: string): string =>
    Buffer.from(key.replace(/^branch\.(.*)\..*/, 'refs/heads/$1'), 'latin1').toString()
  const keyMustStay = (key: string): boolean => reasons.has(branchOfKey(key)) && !before.refs[branchOfKey(key)]
  const settings = mergeSettings(blobs, sides, keyMustStay)
  for (const key of settings.keptKeys) stays.add(keySubject(key), keyMustStay(key) ? 'its branch stays' : CHANGED_SINCE)
  for (const file of settings.keptFiles) stays.add(settingsFileSubject(file), CHANGED_SINCE)

  const planned = { ...now, refs, settings: settings.merged, stash: mergeStash(now.stash, after.stash, before.stash) }
  if (obstacle) return planned
  const moved = { ...planned, head: before.head, operation: before.operation }
  return { ...moved, index: takeBackIndex(context, sides, headCommitOf(moved)) }
}

function whyRefStays({ history, pushed, heldElsewhere }: PlanContext, sides: Sides, name: string): string | undefined {
  const [current, left, wanted] = sides.map(({ refs }) => refs[name])
  const isBranch = name.startsWith('refs/heads/')
  if (current !== left) {
    if (current === undefined) return 'it has been deleted since'
    if (left === undefined) return 'it has been created again since'
    const isOnTop = isBranch && isObjectId(left) && isObjectId(current) && history.isAncestor(left, current)
    return isOnTop ? 'you have committed on top of it' : 'it has been moved since'
  }
  if (heldElsewhere.has(name)) return 'another worktree has it checked out'
  if (!isBranch || pushed.size === 0 || !isObjectId(current)) return undefined
  const dropped = unlessGitFails(() => history.commits([current], isObjectId(wanted) ? [wanted] : []))
  const commit = (dropped ?? [current]).find((id) => pushed.has(id))
  return commit && `its commit ${commit.slice(0, 7)} has been pushed`
}

function whyCheckoutStays(
  context: PlanContext,
  [now, after, before]: Sides,
  plannedRefs: GitState['refs'],
  reasons: ReadonlyMap<string, string>,
): string | undefined {
  const branch = targetOf(now.head)
  if (now.head !== after.head) return branch ? `HEAD has since moved to ${shortNameOf(branch)}` : 'HEAD has moved since'
  if (!sameOperation(now, after)) {
    const name = operationNameOf(now.operation)
    return name ? `you have since worked on a ${name}` : `the ${operationNameOf(after.operation)} has ended since`
  }
  const movedHead = before.head !== after.head || headCommitOf(before) !== headCommitOf(after)
  if (!movedHead && sameOperation(before, after)) return undefined
  for (const name of branchesInUse(context, before)) {
    const short = shortNameOf(name)
    if (name !== branch && context.heldElsewhere.has(name)) return `another worktree has ${short} checked out`
    if (resolveRef(plannedRefs, plannedRefs[name]) === resolveRef(before.refs, before.refs[name])) continue
    return reasons.has(name) ? `the branch ${short} stays` : `the branch ${short} has moved since`
  }
  // If the branch is already back where it was, the rest can follow it.
  const isBack = before.head === now.head && headCommitOf(now) === headCommitOf(before)
  if (headCommitOf(now) === headCommitOf(after) || isBack) return undefined
  return `the branch ${shortNameOf(branch ?? '')} has moved since`
}

function branchesInUse({ blobs }: PlanContext, state: GitState): string[] {
  const branch = targetOf(state.head)
  return [...(branch ? [branch] : []), ...branchesOfOperation(blobs, state.operation)]
}

function reportCheckout({ stays }: PlanContext, [now, after, before]: Sides, obstacle: string): void {
  if (before.head !== after.head && before.head !== now.head) stays.add(HEAD, obstacle)
  if (!same(before.index, after.index) && !same(before.index, now.index)) stays.add(INDEX, obstacle)
  if (sameOperation(before, after) || sameOperation(before, now)) return
  const [current, earlier] = [operationNameOf(now.operation), operationNameOf(before.operation)]
  if (current) stays.addSentence(operationSubject(current), `The ${current} stays in progress, because ${obstacle}.`)
  else if (earlier) stays.addSentence(operationSubject(earlier), `The ${earlier} is not resumed, because ${obstacle}.`)
}

function takeBackIndex(context: PlanContext, sides: Sides, headCommit: string | undefined): GitState['index'] {
  const { blobs, history, stays } = context
  const [now, after, before] = sides
  if (same(before.index, after.index)) return now.index
  // An old entry for a path that has been committed since would stage the reverse of that commit.
  const result = unlessGitFails(() =>
    mergeIndex(blobs, history, sides, history.changedPaths(headCommitOf(before), headCommit)),
  )
  if (!result) stays.add(INDEX, 'git cannot read the commits that it belongs to')
  else if (result.kept.length > 0) {
    const paths = someOf(result.kept)
    stays.addSentence(INDEX, `The index stays as it is for ${paths}, because of what was staged or committed since.`)
  }
  return result?.merged ?? now.index
}
