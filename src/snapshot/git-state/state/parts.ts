import { shortNameOf } from '../formats/refs.ts'
import type { Blobs } from './blobs.ts'
import { changedRefs, changedSettings, same, sameOperation } from './compare.ts'
import { operationNameOf } from './operation.ts'
import type { GitState } from './state.ts'

/** More branches and tags than this are only counted, since the names are stored in every patch. */
const MAX_NAMED_REFS = 10

/** Names the parts of a repository that differ in meaning, as in "HEAD", "branch main" and "index". */
export function changedParts(blobs: Blobs, before: GitState, after: GitState): string[] {
  const refs = changedRefs(blobs, before, after)
  const named = refs.map((ref) => `${ref.startsWith('refs/tags/') ? 'tag' : 'branch'} ${shortNameOf(ref)}`)
  const operations = sameOperation(before, after)
    ? []
    : [before, after].map(({ operation }) => operationNameOf(operation))
  return [
    before.head !== after.head && 'HEAD',
    ...(refs.length > MAX_NAMED_REFS ? [`${refs.length} branches and tags`] : named),
    !same(before.index, after.index) && 'index',
    !same(before.stash, after.stash) && 'stash',
    ...new Set(operations),
    changedSettings(blobs, before, after).length > 0 && 'settings',
  ].filter((part) => typeof part === 'string')
}
