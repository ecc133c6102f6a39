import { BelayError, type Changes, messageOf, type Uncovered } from '../../messages/index.ts'
import { codeOf } from '../errors.ts'
import type { Snapshot } from '../git/folders.ts'
import { ancestorsOf, byPath, isUnder } from '../paths.ts'
import type { Repository } from '../repository/repository.ts'
import { compare, knows, record } from './compare.ts'
import { capture, locate } from './declared-paths.ts'
import type { Found } from './path-state.ts'
import type { Scanner } from './scanner.ts'
import type { Worktree } from './worktree.ts'

/** The worktree to read, and the repository in which what is read is kept for `owner`. */
export interface ScanContext {
  repository: Repository
  worktree: Worktree
  scanner: Scanner
  owner: string
}

type Entries = [path: string, found: NonNullable<Found>][]

/** What a `Baseline` holds. A long list of entries is stored as a blob, and named by its hash. */
export type Note =
  | ({ kind: 'full' } & Snapshot)
  | { kind: 'paths'; roots: string[]; entries: Entries | string; uncovered: Uncovered[] }
  | { kind: 'none'; uncovered: Uncovered[] }

interface Outcome extends Changes {
  covers(path: string): boolean
}

const MAX_INLINE_ENTRIES = 32

export function baseline(context: ScanContext, paths?: readonly string[]): Note {
  const { worktree, repository, owner } = context
  if (!paths) return fullNote(context)
  const { roots, uncovered } = locate(worktree, paths)
  const list: Entries = [...capture(worktree, roots)]
  const blob =
    list.length > MAX_INLINE_ENTRIES ? worktree.objects.put('blob', Buffer.from(JSON.stringify(list))) : undefined
  repository.keepBlobs(owner, [blob, ...list.map(([, { hash }]) => hash)])
  return { kind: 'paths', roots, entries: blob ?? list, uncovered }
}

export function changesSince(context: ScanContext, notes: readonly Note[]): Changes {
  let end: Note | undefined
  const outcomes = notes.map((note): Outcome => {
    if (note.kind === 'paths') return sincePaths(context, note)
    if (note.kind === 'none') return { changes: [], uncovered: note.uncovered, covers: () => false }
    if (note.kind !== 'full') throw new BelayError('invalid-baseline', 'Pass baselines as baseline() gave them.')
    end ??= fullNote(context)
    if (end.kind !== 'full') return { changes: [], uncovered: end.uncovered, covers: () => false }
    const { changes, uncovered } = compare(context.worktree, note, end, true)
    const covers = (path: string): boolean =>
      !uncovered.some((gap) => isUnder(gap.path ?? '', path)) && knows(context.worktree.objects, note, path)
    return { changes, uncovered, covers }
  })
  const changes = outcomes.flatMap((outcome, at) =>
    outcome.changes.filter(({ path }) => !outcomes.slice(0, at).some((earlier) => earlier.covers(path))),
  )
  const declared = outcomes.filter((_, at) => notes[at]?.kind === 'paths')
  const uncovered = outcomes
    .flatMap((outcome) => outcome.uncovered)
    .filter(({ path, reason }) => reason !== 'ignored' || !declared.some((outcome) => outcome.covers(path ?? '')))
  context.repository.keepBlobs(
    context.owner,
    changes.map(({ after }) => after?.hash),
  )
  return { changes: changes.sort(byPath), uncovered: [...new Map(uncovered.map((gap) => [gap.message, gap])).values()] }
}

function fullNote({ scanner, repository, owner }: ScanContext): Note {
  try {
    const snapshot = scanner.snapshot()
    repository.keepSnapshot(owner, snapshot)
    return { kind: 'full', ...snapshot }
  } catch (error) {
    if (codeOf(error) !== 'too-many-files') throw error
    return { kind: 'none', uncovered: [{ reason: 'too-many-files', message: messageOf(error) }] }
  }
}

function sincePaths({ worktree }: ScanContext, { roots, entries, uncovered }: Note & { kind: 'paths' }): Outcome {
  const list: Entries =
    typeof entries === 'string' ? JSON.parse(worktree.objects.read('blob', entries).toString()) : entries
  const [before, after] = [new Map(list), capture(worktree, roots)]
  const isHidden = (path: string): boolean =>
    path !== '' && ['', ...ancestorsOf(path)].some((folder) => before.get(folder)?.gap ?? after.get(folder)?.gap)
  const result: Changes = { changes: [], uncovered: [...uncovered] }
  for (const path of new Set([...before.keys(), ...after.keys()])) {
    if (!isHidden(path)) record(worktree, result, path, before.get(path), after.get(path))
  }
  const covers = (path: string): boolean =>
    !worktree.isOffLimits(path) && !isHidden(path) && roots.some((root) => isUnder(root, path) || isUnder(path, root))
  return { ...result, covers }
}
