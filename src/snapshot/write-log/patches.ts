// Makes patches of a stretch of a log.

import { basename, isAbsolute, join } from 'node:path'
import type { CallChanges, Heads, PathChange } from '../../messages/index.ts'
import { createdFiles, firstUncovered } from '../../messages/index.ts'
import { isFolder } from '../git/modes.ts'
import { byPath, parentOf } from '../paths.ts'
import { type CallBaseline, endCalls, headsOver, shallowest, withoutEmpty } from '../recording/calls.ts'
import type { RecordContext } from '../recording/context.ts'
import { movedInFromUnwatched, repositoriesMovedIn } from '../recording/only-copies.ts'
import { announceChanges } from '../recording/open-calls.ts'
import { withWholeDatabases } from '../restore/databases.ts'
import type { LogPosition, LogReading } from '../undo-port.ts'
import { takeEarlyChanges, withEarly, withoutLogged } from './beside.ts'
import { changesOf, type LoggedChanges } from './changes.ts'
import { logsOf } from './format.ts'
import { type History, historyOf, type Located, type Span } from './history.ts'
import type { Cut } from './protocol.ts'
import { markLoggedSecrets } from './secrets.ts'
import { readSegments, trimSegments } from './segments.ts'
import { tellSweep } from './sweeps.ts'

/** `cut` is given if the recorder has just closed its segment. `baselines` are of calls that ran beside the commands. */
export function readLog(
  context: RecordContext,
  position: LogPosition,
  text: string,
  baselines: CallBaseline[],
  cut: Cut | undefined,
): Omit<LogReading, 'isDead'> {
  const { repository, worktree, owner } = context
  const [log, since] = [pathOf(context, position), Date.now()]
  const { history, count } = readHistory(log, position.segment, cut)
  const early = takeEarlyChanges(context, log, history, baselines)
  const late = changesOf(context, log, history)
  if (position.sweep) for (const part of [early.logged, late]) tellSweep(context, position.sweep, part)
  const others = baselines.length > 0 ? [withoutLogged(context, endCalls(context, baselines, text), early, late)] : []
  const logged = withEarly(early.logged, late)

  const files = [...logged.files.values()].flat()
  markLoggedSecrets(context, files, text)
  repository.keepBlobs(
    owner,
    [...files, ...others.flatMap(({ changes, outside = [] }) => [...changes, ...outside])].flatMap(
      ({ before, after }) => [before?.hash, after?.hash],
    ),
  )
  announceChanges(repository, owner, files, [...logged.repositories.keys()])
  const folders = new Set([...logged.files.keys(), ...logged.repositories.keys()].map(parentOf))
  const heads = headsOver(worktree, [
    '',
    ...[...folders].filter((folder) => !isAbsolute(folder) && !folder.startsWith('..')),
  ])
  const [first, ...later] = layersOf(context, logged, heads, position.since)
  const headsBefore = Object.fromEntries(
    Object.entries(history.headsBefore).filter(([path, head]) => heads[path] !== head),
  )
  const { removedWorktree } = logged
  const opening: CallChanges = {
    how: 'logged',
    changes: [],
    ...first,
    uncovered: firstUncovered([...logged.uncovered, ...(first?.uncovered ?? [])]),
    ...withoutEmpty({ headsBefore }),
    ...(removedWorktree && { removedWorktree }),
  }
  const isEmpty = !first && opening.uncovered.length === 0 && !removedWorktree
  return {
    patches: [...(isEmpty ? [] : [opening]), ...later, ...others],
    next: { ...position, segment: cut?.segments ?? position.segment + count, since },
    unfinished: [...logged.unfinished],
    touched: touchedFolders([...early.history.files, ...history.files], logged),
  }
}

/** `count` is that of the segments. Their text is let go of on return. */
function readHistory(log: string, from: number, cut: Cut | undefined): { history: History; count: number } {
  const segments = readSegments(log, from, cut?.segments)
  return { history: historyOf([...segments, { index: -1, records: cut?.missed ?? [] }]), count: segments.length }
}

function touchedFolders(files: [string, Span<Located>[]][], logged: LoggedChanges): string[] {
  const unchanged = files.filter(([path]) => !logged.files.has(path) && !isAbsolute(path))
  return shallowest(unchanged.map(([path, [span]]) => (span?.before && isFolder(span.before) ? path : parentOf(path))))
}

export function trimLog(context: RecordContext, position: LogPosition): void {
  trimSegments(pathOf(context, position), position.segment)
}

function pathOf({ repository, owner }: RecordContext, { id }: LogPosition): string {
  return join(logsOf(repository.path, owner), basename(id))
}

/** A patch has each path once. So the first holds each path's first change, the second each one's second, and so on. */
function layersOf(context: RecordContext, logged: LoggedChanges, heads: Heads, since: number): CallChanges[] {
  const [files, repositories] = [[...logged.files.values()], [...logged.repositories.values()]]
  const count = [...files, ...repositories].reduce((most, { length }) => Math.max(most, length), 0)
  return Array.from({ length: count }, (_, layer): CallChanges => {
    const all = files.flatMap((changes) => changes[layer] ?? []).sort(byPath)
    const [outside, inside] = [all.filter(({ path }) => isAbsolute(path)), all.filter(({ path }) => !isAbsolute(path))]
    const git = repositories.flatMap((changes) => changes[layer] ?? [])
    const movedIn = movedInFrom(context, inside, outside, since)
    for (const change of movedIn) change.private = true
    const onlyCopies = logged.lostContent
      ? [...createdFiles(all), ...git.filter(({ before }) => !before)]
      : [...movedIn, ...repositoriesMovedIn(context.worktree, git, since)]
    return {
      how: 'logged',
      ...withWholeDatabases({ ...context, worktree: context.loggedWorktree }, { changes: inside, uncovered: [] }),
      ...withoutEmpty({ git, outside, heads, onlyCopies: onlyCopies.map(({ path }) => path) }),
    }
  })
}

/** The files that came from outside the worktree. By default that place is not restored, so they must not be deleted. */
function movedInFrom(
  { worktree }: RecordContext,
  inside: PathChange[],
  outside: PathChange[],
  since: number,
): PathChange[] {
  const gone = new Set(outside.flatMap(({ before, after }) => (after ? [] : (before?.hash ?? []))))
  const fromOutside = createdFiles(inside).filter(({ after }) => gone.has(after?.hash ?? ''))
  return [...new Set([...fromOutside, ...movedInFromUnwatched(worktree, inside, since)])]
}
