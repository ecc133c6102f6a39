import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { SessionInfo } from '../messages/index.ts'
import { BelayError } from '../messages/index.ts'
import type { Lease } from '../record/index.ts'
import { warn } from '../scope/index.ts'
import type { Services } from './services.ts'

/** Gives a session the folder that its worktree has become. The old snapshots go only once the record names the new ones. */
export async function moveSession(
  { undoFor, pool, workspaces }: Services,
  lease: Lease,
  to: string,
): Promise<SessionInfo> {
  const { info } = lease.record
  const workspace = info.workspace && (await workspaces.of(info))
  const worktree = workspace ? await workspace.locate(to) : resolve(to)
  if (worktree === info.worktree) return info
  const refuse = (why: string): BelayError => new BelayError('invalid-worktree', `The session was not moved. ${why}`)
  if (pool && !workspace) throw refuse("Move it from a runtime on its worktree's own host.")
  if (info.worktree === undefined) throw refuse('It has no worktree.')
  if (!workspace && !(await isFolder(worktree))) throw refuse(`${worktree} is not a folder.`)
  const [old, moved] = [undoFor(info), undoFor({ ...info, worktree })]
  const isSameFolder = old.tracker?.worktree === moved.tracker?.worktree
  const isStillThere = workspace ? (await old.operations().absent([''])).length === 0 : await isFolder(info.worktree)
  if (!isSameFolder && isStillThere) {
    throw refuse(`Its worktree ${info.worktree} is still there. Work in that, or start a new session.`)
  }

  await moved.operations().adoptFrom(info.worktree)
  await lease.flush((record) => ({ record: { ...record, info: { ...record.info, worktree, updatedAt: Date.now() } } }))
  if (!isSameFolder) await old.tracker?.release().catch((error: unknown) => warn('Freeing snapshots', error))
  // An undo that the move interrupted can now be finished.
  await moved.recover(lease)
  return lease.record.info
}

export async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false
}
