// Words what a step changes.

import type { GitItem } from '../../../messages/index.ts'
import { keysThatDiffer } from '../formats/config.ts'
import { isObjectId, shortNameOf, targetOf } from '../formats/refs.ts'
import { pathsThatDiffer } from '../merge/staging.ts'
import { isLogged } from '../merge/stash.ts'
import type { Blobs } from '../state/blobs.ts'
import { changedSettings, namesThatDiffer, same, sameOperation } from '../state/compare.ts'
import { operationNameOf } from '../state/operation.ts'
import { CONFIG_FILES, contentOf, type GitState, isLink, keepsGitDir } from '../state/state.ts'
import {
  HEAD,
  INDEX,
  itemOf,
  keySubject,
  operationSubject,
  refSubject,
  repositorySubject,
  STASH,
  type Subject,
  settingsFileSubject,
  someOf,
} from './stays.ts'

export type Direction = 'undo' | 'redo'

export function describeWhole(path: string, now: GitState | undefined, planned: GitState | undefined): GitItem {
  const subject = repositorySubject(path)
  const removal = now && keepsGitDir(now) ? 'is removed, though the git folder that it points to is kept' : 'is removed'
  const action = !planned ? removal : now ? 'is replaced by the one that was there before' : 'comes back'
  return itemOf(path, subject, 'restored', `${subject.phrase} ${action}.`)
}

/** `original` is the state that the oldest change started from. What ends up different from it was merged. */
export function describeInPlace(
  blobs: Blobs,
  path: string,
  { now, planned, original }: Record<'now' | 'planned' | 'original', GitState>,
  direction: Direction,
): GitItem[] {
  const items: GitItem[] = []
  const add = (subject: Subject, action: string, isMerged = false): void => {
    items.push(itemOf(path, subject, isMerged ? 'merged' : 'restored', `${subject.phrase} ${action}.`))
  }
  const goes = direction === 'undo' ? 'goes back' : 'goes again'
  const returns = direction === 'undo' ? 'goes back to how it was' : 'is changed again'
  const actionFor = (from: unknown, to: unknown): string => (!to ? 'is removed' : from ? returns : 'comes back')

  if (now.head !== planned.head) add(HEAD, `${goes} from ${placeOf(now.head)} to ${placeOf(planned.head)}`)
  for (const ref of namesThatDiffer(now.refs, planned.refs)) {
    const [from, to] = [now.refs[ref], planned.refs[ref]]
    if (from && to) add(refSubject(ref), `${goes} from ${placeOf(from)} to ${placeOf(to)}`)
    else add(refSubject(ref), to ? `comes back, at ${placeOf(to)}` : `is deleted; it was at ${placeOf(from ?? '')}`)
  }
  if (!same(now.stash, planned.stash)) add(STASH, stashAction(now, planned), !same(planned.stash, original.stash))
  if (!same(now.index, planned.index)) {
    const paths = pathsThatDiffer(blobs, now, planned)
    add(INDEX, paths.length > 0 ? `${returns} for ${someOf(paths)}` : returns, !same(planned.index, original.index))
  }
  if (!sameOperation(now, planned)) {
    const [from, to] = [operationNameOf(now.operation), operationNameOf(planned.operation)]
    if (from && from !== to) add(operationSubject(from), 'is no longer in progress')
    if (to) add(operationSubject(to), from === to ? `in progress ${returns}` : 'is in progress again')
  }
  for (const name of changedSettings(blobs, now, planned)) {
    const [from, to] = [now.settings[name], planned.settings[name]]
    if (!CONFIG_FILES.includes(name) || isLink(from) || isLink(to)) add(settingsFileSubject(name), actionFor(from, to))
    else for (const key of keysThatDiffer(contentOf(blobs, from), contentOf(blobs, to))) add(keySubject(key), returns)
  }
  return items
}

function placeOf(value: string): string {
  return isObjectId(value) ? value.slice(0, 7) : shortNameOf(targetOf(value) ?? 'nothing')
}

function stashAction(now: GitState, planned: GitState): string {
  const count = (a: GitState, b: GitState): string | undefined => {
    const { length } = a.stash.filter((entry) => isLogged(entry) && !b.stash.includes(entry))
    return length === 0 ? undefined : `${length} ${length === 1 ? 'entry' : 'entries'}`
  }
  const [gained, lost] = [count(planned, now), count(now, planned)]
  return [gained && `gets ${gained} back`, lost && `loses ${lost}`].filter(Boolean).join(' and ') || 'is put back'
}
