// A comparison sees all that changed while a command ran. This takes out what other sessions' calls claim.

import type { GitChange, PathChange } from '../../messages/index.ts'
import { changesFile } from '../../messages/index.ts'
import type { ObjectStore } from '../git/objects.ts'
import { mergeEntries } from '../restore/merge.ts'
import { baselineReader } from '../scan/baseline.ts'
import { changeOf } from '../scan/compare.ts'
import type { PathState } from '../scan/path-state.ts'
import { isSameState } from '../scan/path-state.ts'
import { mentionsIn } from './mentions.ts'
import type { SharedCall } from './open-calls.ts'

type Verdict = 'ours' | 'theirs' | 'contested'

export interface Attribution<Change> {
  changes: Change[]
  /** The paths in `changes` that either call may have changed. */
  contested: string[]
  /** The paths that were left out only because another command names them. */
  ceded: string[]
}

export function attributeFiles(
  objects: ObjectStore,
  changes: readonly PathChange[],
  call: SharedCall,
  others: readonly SharedCall[],
): Attribution<PathChange> {
  const contested = new Set<string>()
  const ceded = new Set<string>()
  let left = [...changes]
  for (const other of others) {
    const claimOn = claimsOf(objects, other)
    const [ourScore, theirScore] = [mentionsIn(call.text), mentionsIn(other.text)]
    left = left.flatMap((change) => {
      const theirs = claimOn(change)
      // A change that ended where ours begins was made before this call, and is not part of it.
      if (!theirs || isSameState(theirs.after, change.before)) return change
      const verdict = other.declared ? 'theirs' : verdictOf(ourScore(change.path), theirScore(change.path))
      const rest =
        verdict === 'theirs' ? without(objects, change, theirs, other.startedAt <= call.startedAt) : undefined
      if (rest && !other.declared && changesFile(change)) ceded.add(change.path)
      if (rest) return isSameState(rest.before, rest.after) ? [] : rest
      if (verdict !== 'ours') contested.add(change.path)
      return change
    })
  }
  return { changes: left, contested: left.flatMap(({ path }) => (contested.has(path) ? path : [])), ceded: [...ceded] }
}

/** Git's state is not divided up, so a change to it goes to the command that names git. */
export function attributeGit(
  changes: readonly GitChange[],
  call: SharedCall,
  others: readonly SharedCall[],
): Attribution<GitChange> {
  const score = ({ text }: SharedCall): number => mentionsIn(text)('git')
  const verdictOn = ({ path, after }: GitChange): Verdict[] =>
    others.flatMap((other) => {
      // An open call has not changed a repository that is still as that call found it.
      const isAsFound = other.git !== undefined && other.git[path] === after
      const claims = other.ended ? other.ended.git.includes(path) : !other.declared && !isAsFound
      return claims ? (other.declared ? 'contested' : verdictOf(score(call), score(other))) : []
    })
  const ours = changes.filter((change) => !verdictOn(change).includes('theirs'))
  return {
    changes: ours,
    ceded: changes.flatMap((change) => (ours.includes(change) ? [] : change.path)),
    contested: ours.flatMap((change) => (verdictOn(change).includes('contested') ? change.path : [])),
  }
}

function verdictOf(ours: number, theirs: number): Verdict {
  return ours === theirs ? 'contested' : ours > theirs ? 'ours' : 'theirs'
}

/** What another call has changed at the path of one of our changes. For an open call, that is what it may have changed. */
function claimsOf(
  objects: ObjectStore,
  { ended, baseline }: SharedCall,
): (change: PathChange) => PathChange | undefined {
  if (ended) {
    const byPath = new Map(ended.changes.map((change) => [change.path, change]))
    return ({ path }) => byPath.get(path)
  }
  // A call whose baseline is not ready has not started.
  if (!baseline) return () => undefined
  const stateAt = baselineReader(objects, baseline)
  return ({ path, after }) => {
    const before = stateAt(path)
    return before === 'not-covered' || isSameState(before, after) ? undefined : changeOf(path, before, after)
  }
}

/** Our change with theirs taken out, or `undefined` if the two cannot be told apart. */
function without(
  objects: ObjectStore,
  ours: PathChange,
  theirs: PathChange,
  theyBeganFirst: boolean,
): PathChange | undefined {
  const change = (before: PathState, after: PathState): PathChange => ({
    ...changeOf(ours.path, before, after),
    ...(ours.private && { private: true }),
  })
  if (isSameState(theirs.after, ours.after)) return change(ours.before, theyBeganFirst ? ours.before : theirs.before)
  if (isSameState(theirs.before, ours.before)) return change(theirs.after, ours.after)
  const after = mergeEntries(objects, theirs.after, ours.after, theirs.before)
  return after && change(ours.before, after)
}
