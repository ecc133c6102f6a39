import { relative } from 'node:path'
import type { FileDiff, LoggedFile, Uncovered } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { realWorkPath } from '../setup/places.ts'
import { fullLogOf, type ListedTurn } from './outside.ts'
import { pathsFrom } from './paths.ts'

/** About how many characters of diffs are held at once. */
const BATCH_LENGTH = 8_000_000

export interface ChangesRequest {
  /** The whole session, and not only its last turn. */
  all: boolean
  /** As the person typed them in `folder`. Without any, all files. */
  paths: readonly string[]
  folder: string
}

export interface Changes {
  /** Every file. Those past the first few megabytes are `omitted`. */
  files: FileDiff[]
  /** Gives each of `files` with its patch, and reads those that are omitted as their turn comes. */
  inFull(files: readonly FileDiff[]): AsyncGenerator<FileDiff>
  /** The paths that were asked for, relative to the worktree. */
  named: string[]
  /** The changes outside the worktree. They may hold secrets, so they come without their content. */
  outside: LoggedFile[]
  uncovered: Uncovered[]
}

export const NOTHING_CHANGED: Changes = { files: [], async *inFull() {}, named: [], outside: [], uncovered: [] }

/** What the last turn that is not undone changed, or the whole session. Undone files are left out. */
export async function changesOf(session: Session, runtime: Runtime, request: ChangesRequest): Promise<Changes> {
  const { turns, outside } = await fullLogOf(session, runtime)
  const last = request.all ? undefined : turns.findLast(isInEffect)
  if (!request.all && !last) return NOTHING_CHANGED
  const worktree = await realWorkPath((await session.info()).worktree ?? request.folder)
  const named = (await pathsFrom(request.folder, request.paths)).map((path) => relative(worktree, path) || '.')
  const files = await session.diff(last?.messageId, {
    ...(named.length > 0 && { paths: named }),
    maxLength: BATCH_LENGTH,
  })
  const undone = new Set(last?.files.flatMap(({ path, undone }) => (undone ? path : [])))
  return {
    files: files.filter(({ file }) => !undone.has(file)),
    inFull: (some) => inFull(some, (paths) => session.diff(last?.messageId, { paths })),
    named,
    outside: last ? last.outside.filter(({ undone }) => !undone) : outside,
    uncovered: last ? last.uncovered : turns.flatMap(({ uncovered }) => uncovered),
  }
}

async function* inFull(
  files: readonly FileDiff[],
  read: (paths: string[]) => Promise<FileDiff[]>,
): AsyncGenerator<FileDiff> {
  for (let start = 0, end = 0; start < files.length; start = end) {
    for (let length = 0; end < files.length && length < BATCH_LENGTH; end++) length += files[end]?.omitted?.length ?? 0
    const batch = files.slice(start, end)
    let whole: Map<string, FileDiff> | undefined
    for (const diff of batch) {
      if (diff.omitted && !whole) {
        const paths = batch.flatMap(({ file, omitted }) => (omitted ? file : []))
        whole = new Map((await read(paths)).map((one) => [one.file, one]))
      }
      yield (diff.omitted && whole?.get(diff.file)) || diff
    }
  }
}

function isInEffect({ files, outside, git, conversationUndone }: ListedTurn): boolean {
  const all = [...files, ...outside, ...git]
  return all.length > 0 ? all.some(({ undone }) => !undone) : !conversationUndone
}
