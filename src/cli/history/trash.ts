// The trash of several sessions as one, since people start a new session after an undo and only then miss a file.
import { join, relative, resolve } from 'node:path'
import { BelayError, isGitPath, type RestoreResult, type TrashItem } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { UsageError } from '../exit.ts'
import { isWithin } from '../setup/folders.ts'
import { realWorkPath } from '../setup/places.ts'
import { listAll } from '../setup/sessions.ts'
import { withAdvice } from './advice.ts'
import type { RestoreFlags } from './flags.ts'
import { pathFrom } from './paths.ts'

export interface Trashed {
  item: TrashItem
  session: Session
}

export interface RestoreRequest extends RestoreFlags {
  path: string | undefined
  /** What `path` and `to` are relative to. */
  folder: string
  worktree: string
}

export async function sessionsIn(runtime: Runtime, worktree: string): Promise<Session[]> {
  return Promise.all((await listAll(runtime, worktree)).map(({ id }) => runtime.openSession(id)))
}

/** The latest first. */
export async function trashOf(sessions: readonly Session[]): Promise<Trashed[]> {
  const lists = await Promise.all(
    sessions.map(async (session) => (await session.trash()).map((item) => ({ item, session }))),
  )
  return lists.flat().sort((a, b) => b.item.at - a.item.at)
}

/** Whether the same undo, redo or restore replaced both. */
export function isSameBatch(a: Trashed, b: Trashed | undefined): boolean {
  return a.session === b?.session && a.item.at === b.item.at
}

/** Restores all that is asked for, or nothing. */
export async function restore(trash: readonly Trashed[], request: RestoreRequest): Promise<RestoreResult[]> {
  const chosen = await choose(trash, request)
  // They are all of one batch, and so of one session.
  const session = chosen[0]?.session
  if (!session) return []
  return session
    .restoreAllFromTrash(chosen.map(({ item, to }) => ({ id: item.id, to })))
    .catch(async (error: unknown) => {
      throw await withAdvice(error, session)
    })
}

async function choose(
  trash: readonly Trashed[],
  request: RestoreRequest,
): Promise<(Trashed & { to: string | undefined })[]> {
  const { id, path, folder } = request
  if ((id === undefined) === (path === undefined)) throw new UsageError('Name what to restore: a path, or --id ID.')
  const to = request.to === undefined ? undefined : await pathFrom(folder, request.to)
  if (path === undefined) {
    const found = trash.find(({ item }) => item.id === id)
    if (found) return [{ ...found, to }]
    throw new BelayError('trash-not-found', `The trash has no item ${JSON.stringify(id)}. List the trash for its ids.`)
  }

  const [named, worktree] = [await pathFrom(folder, path), await realWorkPath(request.worktree)]
  const placeOf = ({ item }: Trashed): string => resolve(worktree, item.path)
  // Git's state is restored only when it is named, since a person who names a folder means its files.
  const matching = trash.filter((each) =>
    isGitPath(each.item.path) ? placeOf(each) === named : isWithin(named, placeOf(each)),
  )
  // What a restore replaced is passed over, so that restoring twice does not swap the file back.
  const latest = matching.find(({ item }) => item.why !== 'restore')
  if (!latest) {
    const advice =
      matching.length > 0 ? 'What a restore replaced comes back by its --id.' : 'List the trash to see what it has.'
    throw new BelayError('trash-not-found', `No undo or redo has put ${JSON.stringify(named)} in the trash. ${advice}`)
  }
  return versionsToRestore(matching.filter((each) => isSameBatch(each, latest))).map((each) => ({
    ...each,
    to: to && join(to, relative(named, placeOf(each))),
  }))
}

/** What was on disk. If nothing was, it is the latest version of each path that the undo passed over. */
function versionsToRestore(batch: readonly Trashed[]): Trashed[] {
  const onDisk = batch.filter(({ item }) => !item.passedOver)
  return onDisk.length > 0 ? onDisk : [...new Map(batch.toReversed().map((each) => [each.item.path, each])).values()]
}
