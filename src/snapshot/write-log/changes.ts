// Turns a log's history into ordinary changes, with their content in the store.

import { isAbsolute } from 'node:path'
import type { GitChange, PathChange, Uncovered } from '../../messages/index.ts'
import { gitChangesAt } from '../git-state/changes.ts'
import type { RecordContext } from '../recording/context.ts'
import { changeOf, isLost } from '../scan/compare.ts'
import { isSameState, type PathState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import { Contents } from './contents.ts'
import { mayBeMisspelt } from './format.ts'
import { type History, joined, type Span } from './history.ts'

export interface Unchanged {
  path: string
  state?: PathState
}

export interface LoggedChanges {
  /** Each path's changes, oldest first. There are several where someone else changed it in between. */
  files: Map<string, PathChange[]>
  repositories: Map<string, GitChange[]>
  /** The paths and repositories that the commands touched, and left as they found them. */
  unchanged: Unchanged[]
  /** The paths whose last `after` is how they are now, since the recorder did not get to save it. */
  unfinished: Set<string>
  uncovered: Uncovered[]
  lostContent: boolean
  removedWorktree?: number
}

/** It leaves in `history.files` only the paths that have no change, so that the others are not held twice. */
export function changesOf(context: RecordContext, log: string, history: History): LoggedChanges {
  const { lostContent } = history
  const result: LoggedChanges = {
    files: new Map(),
    repositories: new Map(),
    unchanged: [],
    unfinished: new Set(),
    uncovered: [],
    lostContent,
  }
  const contents = new Contents(context.loggedWorktree, log, history.moved)
  try {
    for (const [path, spans] of history.files) {
      const states = spans.map(({ before, after, isFinished }): Span<NonNullable<PathState>> => {
        if (!isFinished) result.unfinished.add(path)
        const now = isFinished
          ? contents.stateOf(after)
          : stateNow(context.loggedWorktree, path, before?.gap ?? after?.gap)
        return { before: contents.stateOf(before), after: now, isFinished }
      })
      addFile(context.loggedWorktree, result, path, joined(states, isSameState))
      if (result.files.has(path)) history.files.delete(path)
    }
  } finally {
    contents.close()
  }
  for (const [path, spans] of history.repositories) addRepository(context, result, path, spans)
  const uncovered = [
    ...new Map(
      [...history.uncovered, ...result.uncovered].map((item) => [`${item.path} ${item.message}`, item]),
    ).values(),
  ]
  return { ...result, uncovered }
}

function addFile(worktree: Worktree, result: LoggedChanges, path: string, spans: Span<NonNullable<PathState>>[]): void {
  const changes: PathChange[] = []
  for (const { before, after } of spans) {
    if (!before && !after && mayBeMisspelt(path)) {
      result.uncovered.push(worktree.uncovered(path, 'unreadable'))
      result.lostContent = true
    }
    if (isSameState(before, after)) continue
    const gap = before?.gap ?? after?.gap
    result.lostContent ||= isLost(before, after)
    if (path === '') Object.assign(result, before && !after && { removedWorktree: before.mode })
    else if (gap?.reason === 'too-many-files') {
      const message = `${path} is past the write log's budget of ${worktree.limits.maxLoggedBytes} bytes, so changes to it cannot be undone.`
      result.uncovered.push({ path, reason: 'too-large', message })
    } else if (gap) result.uncovered.push(worktree.uncovered(path, gap.reason, gap.skipped))
    else changes.push(changeOf(path, before, after))
  }
  // The copy has none of the spare room that `push` has made.
  if (changes.length > 0) result.files.set(path, changes.slice())
  else result.unchanged.push({ path, state: spans.at(-1)?.after })
}

/** A path outside the worktree is not read, since it may be in a credential folder. */
function stateNow(worktree: Worktree, path: string, gap: NonNullable<PathState>['gap']): PathState {
  const reason = gap?.reason ?? (isAbsolute(path) && 'outside-worktree')
  return reason ? { mode: 0, gap: { reason, stamp: 'unknown' } } : worktree.stateAt(path)
}

function addRepository(context: RecordContext, result: LoggedChanges, path: string, spans: Span<string>[]): void {
  const { repository, git, owner } = context
  const finished = spans.map((span) => {
    if (span.isFinished) return span
    result.unfinished.add(path)
    return { ...span, after: git ? git.captureOne(owner, path).id : span.before }
  })
  const changes = joined(finished, (a, b) => gitChangesAt(repository, path, a, b).changes.length === 0).flatMap(
    ({ before, after }) => {
      const { changes, irreversible } = gitChangesAt(repository, path, before, after)
      for (const { message } of irreversible) result.uncovered.push({ path, reason: 'git', message })
      return changes
    },
  )
  if (changes.length > 0) result.repositories.set(path, changes)
  else result.unchanged.push({ path })
}
