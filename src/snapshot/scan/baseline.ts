import { isAbsolute } from 'node:path'
import { BelayError, type Changes, messageOf, type Uncovered } from '../../messages/index.ts'
import { codeOf } from '../errors.ts'
import type { Snapshot } from '../git/folders.ts'
import type { ObjectStore } from '../git/objects.ts'
import { ancestorsOf, byPath, isUnder } from '../paths.ts'
import type { Repository } from '../repository/repository.ts'
import type { Comparison, IsKnown, StateReader } from './compare.ts'
import { addChange, compare, isLost, snapshotReader } from './compare.ts'
import { captureDeclaredPaths, markOf, resolveDeclaredPaths } from './declared-paths.ts'
import type { PathState } from './path-state.ts'
import type { Scanner } from './scanner.ts'
import type { Worktree } from './worktree.ts'

/** The worktree to read, and the repository in which what is read is kept for `owner`. */
export interface ScanContext {
  repository: Repository
  worktree: Worktree
  scanner: Scanner
  owner: string
}

type PathEntries = [path: string, state: NonNullable<PathState>][]

/**
 * What the opaque `Baseline` holds. Sessions store it as JSON, so its keys must not change. `shape` is the hash of the
 * snapshot's metadata tree. A long list of `entries` is stored as a blob, and replaced by that blob's hash.
 * `marks` has one entry for each of `uncovered`, and tells whether that path has been written since.
 */
export type StoredBaseline =
  | { kind: 'full'; tree?: string | undefined; shape: string }
  | { kind: 'paths'; roots: string[]; entries: PathEntries | string; uncovered: Uncovered[]; marks?: (string | null)[] }
  | { kind: 'none'; uncovered: Uncovered[] }

type WholeBaseline = Exclude<StoredBaseline, { kind: 'paths' }>

interface BaselineChanges extends Changes, Partial<Pick<Comparison, 'lostContent' | 'exposed'>> {
  /** Whether the baseline recorded this path, in which case later baselines are not used for it. */
  covers(path: string): boolean
}

const MAX_INLINE_ENTRIES = 32

export function baseline(context: ScanContext, paths?: readonly string[]): StoredBaseline {
  const { worktree, repository, owner } = context
  if (!paths) return fullBaseline(context)
  const { roots, uncovered } = resolveDeclaredPaths(worktree, paths)
  const list: PathEntries = [...captureDeclaredPaths(worktree, roots)]
  const blob =
    list.length > MAX_INLINE_ENTRIES ? worktree.objects.put('blob', Buffer.from(JSON.stringify(list))) : undefined
  repository.keepBlobs(owner, [blob, ...list.map(([, { hash }]) => hash)])
  const marks = uncovered.map((gap) => markOf(worktree, gap))
  return { kind: 'paths', roots, entries: blob ?? list, uncovered, ...(marks.length > 0 && { marks }) }
}

/** With `coversIgnored`, a worktree that has gone missing counts as emptied. */
export function changesSince(
  context: ScanContext,
  baselines: readonly StoredBaseline[],
  coversIgnored = false,
  until?: StoredBaseline,
  isKnown?: IsKnown,
): Comparison {
  let end = until?.kind === 'paths' ? undefined : until
  const outcomes = baselines.map((stored): BaselineChanges => {
    if (stored.kind === 'paths') return changesOfDeclaredPaths(context, stored)
    if (stored.kind === 'none') return { changes: [], uncovered: stored.uncovered, covers: () => false }
    if (stored.kind !== 'full') throw new BelayError('invalid-baseline', 'Pass baselines as baseline() gave them.')
    if (!coversIgnored || context.worktree.isPresent()) end ??= fullBaseline(context)
    if (end?.kind === 'none') return { changes: [], uncovered: end.uncovered, covers: () => false }
    const comparison = compare(context.worktree, snapshotIn(stored), end && snapshotIn(end), {
      toIsCurrent: true,
      coversIgnored,
      isKnown,
    })
    const { uncovered } = comparison
    const stateAt = snapshotReader(context.worktree.objects, snapshotIn(stored), coversIgnored)
    const covers = (path: string): boolean =>
      !uncovered.some((gap) => isUnder(gap.path ?? '', path)) && stateAt(path) !== 'not-covered'
    return { ...comparison, covers }
  })
  const changes = outcomes.flatMap((outcome, at) =>
    outcome.changes.filter(({ path }) => !outcomes.slice(0, at).some((earlier) => earlier.covers(path))),
  )
  const declared = outcomes.filter((_, at) => baselines[at]?.kind === 'paths')
  const uncovered = outcomes
    .flatMap((outcome) => outcome.uncovered)
    .filter(({ path, reason }) => reason !== 'ignored' || !declared.some((outcome) => outcome.covers(path ?? '')))
  context.repository.keepBlobs(
    context.owner,
    // A path that was read from the disk is in no snapshot.
    changes.map(({ after }) => after?.hash),
  )
  return {
    changes: changes.sort(byPath),
    uncovered: [...new Map(uncovered.map((gap) => [gap.message, gap])).values()],
    lostContent: outcomes.some(({ lostContent }) => lostContent),
    exposed: outcomes.flatMap(({ exposed = [] }) => exposed),
  }
}

/** What differs between two baselines, with ignored paths. Both must be of the whole worktree. */
export function changesBetween(worktree: Worktree, from: StoredBaseline, to: StoredBaseline): Comparison | undefined {
  if (from.kind !== 'full' || to.kind !== 'full') return undefined
  return compare(worktree, snapshotIn(from), snapshotIn(to), { toIsCurrent: false, coversIgnored: true })
}

function fullBaseline({ scanner, repository, owner }: ScanContext): WholeBaseline {
  try {
    const snapshot = scanner.snapshot()
    repository.keepSnapshot(owner, snapshot)
    return { kind: 'full', tree: snapshot.tree, shape: snapshot.metadata }
  } catch (error) {
    if (codeOf(error) !== 'too-many-files') throw error
    return { kind: 'none', uncovered: [{ reason: 'too-many-files', message: messageOf(error) }] }
  }
}

function snapshotIn({ tree, shape }: StoredBaseline & { kind: 'full' }): Snapshot {
  return { tree, metadata: shape }
}

function changesOfDeclaredPaths(
  { worktree }: ScanContext,
  stored: StoredBaseline & { kind: 'paths' },
): BaselineChanges {
  const { roots, marks = [] } = stored
  // A call that was refused has changed nothing, so nothing of it stays.
  const uncovered = stored.uncovered.filter((gap, at) => !marks[at] || marks[at] !== markOf(worktree, gap))
  const [before, after] = [new Map(entriesOf(worktree.objects, stored)), captureDeclaredPaths(worktree, roots)]
  const isUnderGap = (path: string): boolean =>
    path !== '' && ['', ...ancestorsOf(path)].some((folder) => before.get(folder)?.gap ?? after.get(folder)?.gap)
  const result: Changes = { changes: [], uncovered }
  for (const path of new Set([...before.keys(), ...after.keys()])) {
    if (!isUnderGap(path)) addChange(worktree, result, path, before.get(path), after.get(path))
  }
  const covers = (path: string): boolean =>
    !worktree.isOffLimits(path) && !isUnderGap(path) && roots.some((root) => isUnder(root, path) || isUnder(path, root))
  const lostContent = [...before].some(([path, state]) => isLost(state, after.get(path)))
  return { ...result, lostContent, covers }
}

/** Reads what was at each path when a baseline was taken. */
export function baselineReader(objects: ObjectStore, stored: StoredBaseline): StateReader {
  if (stored.kind === 'none') return () => 'not-covered'
  if (stored.kind === 'full') {
    const stateAt = snapshotReader(objects, snapshotIn(stored))
    return (path) => (isAbsolute(path) ? 'not-covered' : stateAt(path))
  }
  const entries = new Map(entriesOf(objects, stored))
  return (path) =>
    stored.roots.some((root) => isUnder(root, path) || isUnder(path, root)) ? entries.get(path) : 'not-covered'
}

function entriesOf(objects: ObjectStore, { entries }: StoredBaseline & { kind: 'paths' }): PathEntries {
  return typeof entries === 'string' ? JSON.parse(objects.read('blob', entries).toString()) : entries
}
