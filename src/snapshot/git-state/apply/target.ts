// Works out what a step can still do, since the repository may have changed after it was planned, or the step may have
// been applied in part.
import { targetOf } from '../formats/refs.ts'
import { mergeNamed } from '../merge/names.ts'
import { mergeSettings } from '../merge/settings.ts'
import { mergeIndex } from '../merge/staging.ts'
import { mergeStash } from '../merge/stash.ts'
import type { History } from '../objects/history.ts'
import {
  HEAD,
  INDEX,
  keySubject,
  operationSubject,
  refSubject,
  type Stays,
  settingsFileSubject,
  someOf,
} from '../plan/stays.ts'
import type { Blobs } from '../state/blobs.ts'
import { namesThatDiffer, same, sameOperation } from '../state/compare.ts'
import { operationNameOf, outlivesOperation } from '../state/operation.ts'
import type { GitState } from '../state/state.ts'

export const CHANGED_MEANWHILE = 'it was changed in the meantime'

export function targetStateOf(
  context: { blobs: Blobs; history: History; heldElsewhere: ReadonlySet<string>; stays: Stays },
  sides: readonly [now: GitState, from: GitState, to: GitState],
): GitState {
  const { blobs, history, heldElsewhere, stays } = context
  const [now, from, to] = sides
  const isKnown = <T>(pick: (state: GitState) => T): boolean => same(pick(now), pick(from)) || same(pick(now), pick(to))
  const branches = [from, to].flatMap(({ head }) => targetOf(head) ?? [])
  const operationFiles = Object.keys({ ...now.operation, ...from.operation, ...to.operation })
  // HEAD, its branch, the index and an operation only make sense together, so a change to one keeps them all.
  const movesCheckout =
    isKnown(({ head }) => head) &&
    branches.every((name) => isKnown(({ refs }) => refs[name])) &&
    operationFiles.every((name) => outlivesOperation(name) || isKnown(({ operation }) => operation[name]))

  const names = namesThatDiffer(from.refs, to.refs).filter((name) => now.refs[name] !== to.refs[name])
  const isHeld = (name: string): boolean => heldElsewhere.has(name) || (!movesCheckout && name === targetOf(now.head))
  const free = names.filter((name) => !isHeld(name))
  const refs = mergeNamed(now.refs, from.refs, to.refs, free)
  for (const name of [...names.filter(isHeld), ...refs.kept]) {
    stays.add(
      refSubject(name),
      now.refs[name] === from.refs[name] && isHeld(name) ? 'it is checked out' : CHANGED_MEANWHILE,
    )
  }
  const settings = mergeSettings(blobs, sides)
  for (const key of settings.keptKeys) stays.add(keySubject(key), CHANGED_MEANWHILE)
  for (const file of settings.keptFiles) stays.add(settingsFileSubject(file), CHANGED_MEANWHILE)
  const target = {
    ...now,
    refs: refs.merged,
    settings: settings.merged,
    stash: mergeStash(now.stash, from.stash, to.stash),
  }

  if (!movesCheckout) {
    const reason = 'HEAD, its branch or an operation was changed in the meantime'
    if (from.head !== to.head && now.head !== to.head) stays.add(HEAD, reason)
    if (!same(from.index, to.index) && !same(now.index, to.index)) stays.add(INDEX, reason)
    const operation = operationNameOf(from.operation) ?? operationNameOf(to.operation)
    if (operation && !sameOperation(from, to) && !sameOperation(now, to)) stays.add(operationSubject(operation), reason)
    return target
  }
  const index = mergeIndex(blobs, history, sides)
  if (index.kept.length > 0) {
    stays.addSentence(INDEX, `The index stays as it is for ${someOf(index.kept)}, because ${CHANGED_MEANWHILE}.`)
  }
  const operation = sameOperation(from, to) ? now.operation : to.operation
  return { ...target, head: to.head, index: index.merged, operation }
}
