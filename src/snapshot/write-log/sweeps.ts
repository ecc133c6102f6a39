// The write log sees only a command's own processes. So once a turn, beside the turn, the whole tree is compared too.
// A sweep is kept in a file until it is collected, since it may end after its turn, or its process, has.

import { appendFileSync, opendirSync, readFileSync, rmSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type { CallChanges, PathChange } from '../../messages/index.ts'
import { ifPresent } from '../errors.ts'
import { readTextOrEmpty, statOf } from '../files.ts'
import { type CallBaseline, comparedSince, wholeBaseline } from '../recording/calls.ts'
import type { RecordContext } from '../recording/context.ts'
import type { IsKnown } from '../scan/compare.ts'
import { isSameState } from '../scan/path-state.ts'
import type { LoggedChanges, Unchanged } from './changes.ts'
import { logsOf } from './format.ts'
import { indexOf, indexSecrets } from './secrets.ts'

/** A pass over this many paths takes a few milliseconds. */
const SMALL_TREE_PATHS = 1_000
/** Git's state has no time of its last change, so a sweep that ends later than this leaves it out. */
const GIT_LATENESS_MS = 5_000

type Sweep = { baseline: CallBaseline } | { found: CallChanges }

export function beginSweep(context: RecordContext, id: string): void {
  store(context, id, { baseline: wholeBaseline(context) })
  indexSecrets(context)
}

/**
 * Tells a sweep what to leave out. The paths that the commands changed are in patches already, though a patch may only
 * count those that it cannot undo. And the baseline is taken while commands run, so it may hold a temporary file of
 * theirs, or a change that they take back.
 */
export function tellSweep(context: RecordContext, id: string, { files, unchanged, uncovered }: LoggedChanges): void {
  try {
    for (const [part, items] of [
      ['unchanged', unchanged],
      ['logged', [...files.keys(), ...uncovered.flatMap(({ path }) => path ?? [])]],
    ] as const) {
      if (items.length > 0) appendFileSync(fileOf(context, id, part), `${JSON.stringify(items)}\n`, { mode: 0o600 })
    }
  } catch {
    // A full disk must not cost the patch. The sweep then lists too much.
  }
}

/** What changed between `beginSweep` and `endedAt`. Asking again gives the same. */
export function endSweep(context: RecordContext, id: string, endedAt: number): CallChanges {
  const sweep: Sweep | undefined = ifPresent(() => JSON.parse(readFileSync(fileOf(context, id), 'utf8')))
  if (!sweep) return { changes: [], uncovered: [] }
  if ('found' in sweep) return sweep.found
  const logged = new Set(toldTo<string>(context, id, 'logged'))
  const secrets = indexOf(context.repository)
  // A copy of a secret is still looked at, since the log may have been read before the secrets were indexed.
  const isLogged: IsKnown = (path, after) => logged.has(path) && !secrets.has(after?.hash ?? '')
  const { changes, outside = [], git = [], uncovered } = comparedSince(context, sweep.baseline, isLogged)
  const wasInTime = ({ path }: { path?: string }): boolean =>
    path !== undefined && changedAt(context.worktree.absolute(path)) <= endedAt + 1
  const left = new Map(toldTo<Unchanged>(context, id, 'unchanged').map(({ path, state }) => [path, state]))
  const isOthers = ({ path, after }: PathChange): boolean =>
    !logged.has(path) && (!left.has(path) || !isSameState(left.get(path), after))
  const found: CallChanges = {
    changes: [...changes, ...outside].filter(isOthers).filter(wasInTime),
    uncovered: uncovered.filter(({ path = '' }) => !logged.has(path)).filter(wasInTime),
    git: Date.now() - endedAt < GIT_LATENESS_MS ? git.filter(({ path }) => !left.has(path)) : [],
  }
  store(context, id, { found })
  return found
}

export function dropSweep(context: RecordContext, id: string): void {
  for (const part of ['sweep', 'unchanged', 'logged']) rmSync(fileOf(context, id, part), { force: true })
}

/** Whether a pass over the worktree is quick enough to wait for. It looks at a bounded number of paths. */
export function isSmall({ worktree }: RecordContext): boolean {
  const folders = [worktree.path]
  let left = SMALL_TREE_PATHS
  for (let folder = folders.pop(); folder !== undefined && left > 0; folder = folders.pop()) {
    const entries = unlessUnreadable(folder)
    for (let entry = entries?.readSync(); entry && left-- > 0; entry = entries?.readSync()) {
      if (entry.isDirectory() && entry.name !== '.git' && entry.name !== 'node_modules')
        folders.push(join(folder, entry.name))
    }
    entries?.closeSync()
  }
  return left > 0
}

function toldTo<Item>(context: RecordContext, id: string, part: 'unchanged' | 'logged'): Item[] {
  return readTextOrEmpty(fileOf(context, id, part))
    .split('\n')
    .flatMap((line): Item[] => {
      try {
        return JSON.parse(line)
      } catch {
        // It is empty, or was cut off.
        return []
      }
    })
}

function unlessUnreadable(folder: string): ReturnType<typeof opendirSync> | undefined {
  try {
    return opendirSync(folder)
  } catch {
    return undefined
  }
}

/** For a path that is gone, this is the last change of the nearest folder above it. */
function changedAt(path: string): number {
  return statOf(path)?.ctimeMs ?? changedAt(dirname(path))
}

function store(context: RecordContext, id: string, sweep: Sweep): void {
  context.repository.objects.writeFile(fileOf(context, id), JSON.stringify(sweep))
}

function fileOf({ repository, owner }: RecordContext, id: string, part = 'sweep'): string {
  return join(logsOf(repository.path, owner), `${basename(id)}.${part}`)
}
