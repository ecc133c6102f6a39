// Records what a call changes: in the worktree, in git's state, and in the rest of the repository.

import type { CallChanges, Heads } from '../../messages/index.ts'
import { createdFiles } from '../../messages/index.ts'
import { statOf } from '../files.ts'
import { listingOf, writeMetadata } from '../git/folders.ts'
import { writeTree } from '../git/trees.ts'
import { headFinder } from '../git-state/head.ts'
import type { GitStates } from '../git-state/state/state.ts'
import { childOf, parentOf } from '../paths.ts'
import { withWholeDatabases } from '../restore/databases.ts'
import type { StoredBaseline } from '../scan/baseline.ts'
import { baseline, changesBetween, changesSince } from '../scan/baseline.ts'
import type { IsKnown } from '../scan/compare.ts'
import { isGloballyIgnored } from '../scan/global-ignore.ts'
import { ignoreTester } from '../scan/ignore-rules.ts'
import type { Worktree } from '../scan/worktree.ts'
import type { CallDescription } from '../undo-port.ts'
import { attributeFiles, attributeGit } from './attribution.ts'
import type { RecordContext } from './context.ts'
import { gitSince } from './git-changes.ts'
import { movedInFromUnwatched, repositoriesMovedIn } from './only-copies.ts'
import type { SharedCall } from './open-calls.ts'
import { callsOverlapping, endSharedCall, newCallId, shareCall } from './open-calls.ts'
import { markCopiesOfSecrets, markIgnored } from './secrets.ts'
import type { OutsideBaseline } from './surroundings.ts'

const MAX_TEXT = 8_000
const MAX_UNWATCHED = 20

/** A baseline with all that is taken along with it. One from format 1, or from `baseline()`, has no `call`. */
export type CallBaseline = StoredBaseline & {
  /** Taking the baseline began at `startedAt`, and the call could run from `takenAt` on. */
  call?: { id: string; startedAt: number; takenAt?: number }
  git?: GitStates
  heads?: Heads
  outside?: OutsideBaseline
  unwatched?: string[]
  worktreeMode?: number
}

export function beginCall(context: RecordContext, { paths, text }: CallDescription): CallBaseline {
  const { repository, owner } = context
  const call = { id: newCallId(repository), startedAt: Date.now() }
  const shared = { owner, startedAt: call.startedAt, declared: paths !== undefined, text: text.slice(0, MAX_TEXT) }
  // Shared before the pass, so that a call which ends meanwhile leaves its record for this one.
  shareCall(repository, call.id, shared)
  try {
    const files = filesBaseline(context, paths)
    const all: CallBaseline = paths ? files : wholeBaseline(context, files)
    shareCall(repository, call.id, { ...shared, baseline: files, git: all.git })
    return { ...all, call: { ...call, takenAt: Date.now() } }
  } catch (error) {
    dropCalls(context, [{ kind: 'none', uncovered: [], call }])
    throw error
  }
}

/** A baseline of the whole worktree, with git's state and the rest of the repository. */
export function wholeBaseline(context: RecordContext, files: StoredBaseline = filesBaseline(context)): CallBaseline {
  const { worktree, scanner, owner } = context
  const nested = repositoriesIn(context, files)
  return {
    ...files,
    git: context.git?.capture(owner, nested).states,
    heads: headsOver(worktree, ['', ...nested]),
    outside: context.surroundings.baseline(context),
    unwatched: files.kind === 'full' ? shallowest(scanner.findings.unwatched) : [],
    worktreeMode: statOf(worktree.path)?.mode,
  }
}

/** All that differs from a `wholeBaseline`, whoever changed it. */
export function comparedSince(context: RecordContext, whole: CallBaseline, isKnown?: IsKnown): CallChanges {
  const seen = changesSince(context, [whole], true, undefined, isKnown)
  markIgnored(seen.changes, isGloballyIgnored)
  markCopiesOfSecrets(context, seen.changes, seen)
  const git = gitSince(context, whole, whole.git, repositoriesIn(context, whole)).changes
  const outside = whole.outside && context.surroundings.changesSince(context, whole.outside).changes
  return { changes: seen.changes, uncovered: seen.uncovered, git, outside }
}

export function endCalls(
  context: RecordContext,
  baselines: readonly CallBaseline[],
  text: string,
  until?: CallBaseline,
): CallChanges {
  const { repository, owner } = context
  const whole = baselines.find(({ kind }) => kind !== 'paths')
  const startedAt = Math.min(...baselines.map(({ call }) => call?.startedAt ?? Date.now()))
  const shared: SharedCall = { owner, startedAt, declared: !whole, text: text.slice(0, MAX_TEXT) }
  let result: CallChanges | undefined
  try {
    result = whole ? endCompared(context, baselines, whole, shared, until) : endDeclared(context, baselines)
    return result
  } finally {
    const { changes = [], outside = [], git = [] } = result ?? {}
    const ended = { at: Date.now(), changes: [...changes, ...outside], git: git.map(({ path }) => path) }
    for (const { call } of baselines) if (call) endSharedCall(repository, call.id, { ...shared, ended })
  }
}

export function dropCalls({ repository, owner }: RecordContext, baselines: readonly CallBaseline[]): void {
  for (const { call } of baselines) {
    const ended = { at: Date.now(), changes: [], git: [] }
    if (call) endSharedCall(repository, call.id, { owner, startedAt: call.startedAt, declared: true, text: '', ended })
  }
}

function endDeclared(context: RecordContext, baselines: readonly CallBaseline[]): CallChanges {
  const { worktree } = context
  const { changes, uncovered, lostContent } = changesSince(context, baselines, true)
  markIgnored(changes, ignoreTester(worktree.path), isGloballyIgnored)
  markCopiesOfSecrets(context, changes)
  const onlyCopies = lostContent ? createdFiles(changes).map(({ path }) => path) : []
  const heads = headsOver(
    worktree,
    changes.map(({ path }) => parentOf(path)),
  )
  return {
    how: 'declared',
    ...withWholeDatabases(context, { changes, uncovered }),
    ...withoutEmpty({ onlyCopies, heads }),
  }
}

function endCompared(
  context: RecordContext,
  baselines: readonly CallBaseline[],
  whole: CallBaseline,
  call: SharedCall,
  until: CallBaseline | undefined,
): CallChanges {
  const { repository, worktree, scanner, owner } = context
  const seen = changesSince(context, baselines, true, until)
  const others = [...context.loggedByOthers(context, call.startedAt), ...callsOverlapping(repository, call)]
  // A command that is still running may have moved a secret before this call began, and has not said so yet.
  for (const { baseline, startedAt } of others) {
    const earlier = baseline && startedAt <= call.startedAt && changesBetween(worktree, baseline, whole)
    if (earlier) markCopiesOfSecrets(context, earlier.changes, earlier)
  }
  // A comparison knows which of its own changes are ignored, but not which of a declared path's are.
  if (baselines.some(({ kind }) => kind === 'paths')) markIgnored(seen.changes, ignoreTester(worktree.path))
  markIgnored(seen.changes, isGloballyIgnored)
  markCopiesOfSecrets(context, seen.changes, seen)
  const nested = repositoriesIn(context, whole)
  const git = gitSince(context, whole, whole.git, nested, until?.git)
  const outside = whole.outside && context.surroundings.changesSince(context, whole.outside, until?.outside)

  const files = attributeFiles(repository.objects, seen.changes, call, others)
  const outsideFiles = attributeFiles(repository.objects, outside?.changes ?? [], call, others)
  const repositories = attributeGit(git.changes, call, others)
  if (others.length > 0) {
    const all = [...files.changes, ...outsideFiles.changes]
    repository.keepBlobs(
      owner,
      all.flatMap(({ before, after }) => [before?.hash, after?.hash]),
    )
  }

  const movedIn = whole.call ? movedInFromUnwatched(worktree, files.changes, call.startedAt) : []
  for (const change of movedIn) change.private = true
  const onlyCopies =
    seen.lostContent && whole.call
      ? [...createdFiles(files.changes), ...repositories.changes.filter(({ before }) => !before)]
      : [...movedIn, ...repositoriesMovedIn(worktree, repositories.changes, call.startedAt)]
  const heads = headsOver(worktree, ['', ...nested])
  const isPresent = worktree.isPresent()
  return {
    how: whole.call ? 'compared' : 'compared-basic',
    ...withWholeDatabases(context, {
      changes: files.changes,
      uncovered: [...seen.uncovered, ...git.uncovered, ...(outside?.uncovered ?? [])],
    }),
    ...(!isPresent && whole.worktreeMode && { removedWorktree: whole.worktreeMode }),
    ...withoutEmpty({
      git: repositories.changes,
      outside: outsideFiles.changes,
      onlyCopies: onlyCopies.map(({ path }) => path),
      ceded: [...files.ceded, ...outsideFiles.ceded, ...repositories.ceded],
      contested: [...files.contested, ...outsideFiles.contested, ...repositories.contested],
      unwatched: shallowest([...(whole.unwatched ?? []), ...(isPresent ? scanner.findings.unwatched : [])]),
      heads,
      headsBefore: Object.fromEntries(Object.entries(whole.heads ?? {}).filter(([path, head]) => heads[path] !== head)),
    }),
  }
}

/** The folders that hold a `.git`. In a worktree that is too large to scan, only its own is known. */
function repositoriesIn({ worktree, scanner }: RecordContext, { kind }: StoredBaseline): string[] {
  if (!worktree.isPresent()) return []
  return kind === 'full' ? scanner.findings.repositories : statOf(worktree.absolute('.git')) ? [''] : []
}

function filesBaseline(context: RecordContext, paths?: readonly string[]): StoredBaseline {
  return paths || context.worktree.isPresent() ? baseline(context, paths) : emptyBaseline(context)
}

function emptyBaseline({ repository, owner }: RecordContext): StoredBaseline {
  const metadata = writeMetadata(repository.objects, listingOf([]), [])
  repository.keepSnapshot(owner, { tree: writeTree(repository.objects, []), metadata })
  return { kind: 'full', shape: metadata }
}

/** What HEAD names in the repository over each of `folders`. */
export function headsOver(worktree: Worktree, folders: readonly string[]): Heads {
  const headAbove = headFinder(worktree.path)
  const found = [...new Set(folders)].flatMap((folder) => headAbove(childOf(folder, 'file')) ?? [])
  return Object.fromEntries(found.map(({ repository, head }) => [repository, head]))
}

export function shallowest(folders: readonly string[]): string[] {
  const depthOf = (path: string): number => path.split('/').length
  return [...new Set(folders)].sort((a, b) => depthOf(a) - depthOf(b)).slice(0, MAX_UNWATCHED)
}

/** A patch is stored and sent with every message, so it leaves out the fields that say nothing. */
export function withoutEmpty<T extends Record<string, object>>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => Object.keys(value).length > 0)) as Partial<T>
}
