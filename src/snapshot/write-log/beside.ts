// Shares out changes between logged commands and the calls that ran beside them, which have baselines instead.
// Such a call can begin while a command is half done, so its baseline may hold a state that the command made.

import type { CallChanges, GitChange, PathChange } from '../../messages/index.ts'
import { databaseOf } from '../../messages/index.ts'
import { gitChangesAt } from '../git-state/changes.ts'
import { isUnder } from '../paths.ts'
import type { CallBaseline } from '../recording/calls.ts'
import type { RecordContext } from '../recording/context.ts'
import { baselineReader } from '../scan/baseline.ts'
import { changeOf } from '../scan/compare.ts'
import { isSameState, type PathState } from '../scan/path-state.ts'
import { changesOf, type LoggedChanges } from './changes.ts'
import type { History, Located, TimedSpan } from './history.ts'

/** What the commands began before any call beside them could have touched the same path. */
export interface EarlyChanges {
  history: History
  logged: LoggedChanges
  /** How they left each path that they were still changing as its baseline was taken. That baseline is of no use. */
  leftFiles: Map<string, PathState>
  leftRepositories: Map<string, string | undefined>
}

/** Takes the early spans out of `history`. */
export function takeEarlyChanges(
  context: RecordContext,
  log: string,
  history: History,
  baselines: readonly CallBaseline[],
): EarlyChanges {
  const whole = baselines.find(({ kind }) => kind !== 'paths')
  const covering = (path: string): CallBaseline | undefined =>
    baselines.find(
      (one) => one.kind !== 'paths' || one.roots.some((root) => isUnder(root, path) || isUnder(path, root)),
    )
  const files = takeEarlySpans(history.files, covering)
  const repositories = takeEarlySpans(history.repositories, () => whole)
  for (const baseline of baselines) pinMoved(context, history.moved, files.spans, baseline, covering)
  const early = { ...history, files: files.spans, repositories: repositories.spans, uncovered: [] }
  const logged = changesOf(context, log, early)

  const unchanged = new Map(logged.unchanged.map(({ path, state }) => [path, state]))
  const leftFile = (path: string): PathState => {
    const last = logged.files.get(path)?.at(-1)
    return last ? last.after : unchanged.get(path)
  }
  const leftRepository = (path: string): string | undefined => {
    const last = logged.repositories.get(path)?.at(-1)
    return last ? last.after : repositories.spans.get(path)?.[0]?.before
  }
  return {
    history: early,
    logged,
    leftFiles: new Map(files.underWay.map((path) => [path, leftFile(path)])),
    leftRepositories: new Map(repositories.underWay.map((path) => [path, leftRepository(path)])),
  }
}

/** The content of a file that was only moved is read from the disk, where a call may have changed it since its baseline. */
function pinMoved(
  { repository }: RecordContext,
  moved: History['moved'],
  early: Map<string, TimedSpan<Located>[]>,
  baseline: CallBaseline,
  covering: (path: string) => CallBaseline | undefined,
): void {
  const stateAt = baselineReader(repository.objects, baseline)
  for (const [path, spans] of early) {
    const { after } = spans.at(-1) ?? {}
    if (!after?.moved || typeof moved.get(after.moved) !== 'string' || covering(path) !== baseline) continue
    const state = stateAt(path)
    if (typeof state === 'object' && state.hash)
      moved.set(after.moved, { mode: after.mode, segment: after.segment, hash: state.hash })
  }
}

function takeEarlySpans<State>(
  all: Map<string, TimedSpan<State>[]>,
  baselineOf: (path: string) => CallBaseline | undefined,
): { spans: Map<string, TimedSpan<State>[]>; underWay: string[] } {
  const spans = new Map<string, TimedSpan<State>[]>()
  const underWay: string[] = []
  for (const [path, own] of all) {
    const { startedAt = 0, takenAt = startedAt } = baselineOf(path)?.call ?? {}
    const last = own.findLast(({ beganAt }) => beganAt < takenAt)
    if (!last) continue
    spans.set(path, own.splice(0, own.indexOf(last) + 1))
    if (own.length === 0) all.delete(path)
    if (!last.isFinished || last.endedAt >= startedAt) underWay.push(path)
  }
  return { spans, underWay }
}

/**
 * What is left of the other calls' changes, which begin where the early ones end. If the rest of the log explains a
 * path's whole change, the path is the log's. If not, it is taken out of `late`, and is the other calls'.
 */
export function withoutLogged(
  { repository }: RecordContext,
  other: CallChanges,
  { logged, leftFiles, leftRepositories }: EarlyChanges,
  late: LoggedChanges,
): CallChanges {
  const shareFile = (seen: PathChange): PathChange[] => {
    const { path, after } = seen
    const left = leftFiles.get(path)
    const start = leftFiles.has(path) && !left?.gap ? changeOf(path, left, after).before : seen.before
    const own = late.files.get(path) ?? []
    // A patch that has one file of a database must have them all, even those that are unchanged.
    const mayDrop = !other.databases?.includes(databaseOf(path))
    const isExplained = own.length === 1 && isSameState(own[0]?.before, start) && isSameState(own[0]?.after, after)
    if (mayDrop && isExplained) return []
    late.files.delete(path)
    const { before: _, ...rest } = seen
    return mayDrop && isSameState(start, after) ? [] : [{ ...rest, ...(start && { before: start }) }]
  }
  const shareRepository = (seen: GitChange): GitChange[] => {
    const { path, after } = seen
    late.repositories.delete(path)
    if (!leftRepositories.has(path)) return [seen]
    return gitChangesAt(repository, path, leftRepositories.get(path), after).changes
  }
  const covered = [...logged.files.keys(), ...late.files.keys()]
  // The comparison leaves out folders such as `node_modules`, which the log covers.
  const uncovered = other.uncovered.filter(
    ({ path }) => !covered.some((inner) => inner === path || inner.startsWith(`${path}/`)),
  )
  const { outside, git } = other
  return {
    ...other,
    uncovered,
    changes: other.changes.flatMap(shareFile),
    ...(outside && { outside: outside.flatMap(shareFile) }),
    ...(git && { git: git.flatMap(shareRepository) }),
  }
}

/** Puts the early changes back in front of the later ones. It changes `late` in place, since that may be very large. */
export function withEarly(early: LoggedChanges, late: LoggedChanges): LoggedChanges {
  for (const [path, changes] of early.files) late.files.set(path, [...changes, ...(late.files.get(path) ?? [])])
  for (const [path, changes] of early.repositories)
    late.repositories.set(path, [...changes, ...(late.repositories.get(path) ?? [])])
  return {
    ...early,
    ...late,
    unchanged: [...early.unchanged, ...late.unchanged],
    unfinished: new Set([...early.unfinished, ...late.unfinished]),
    uncovered: [...early.uncovered, ...late.uncovered],
    lostContent: early.lostContent || late.lostContent,
  }
}
