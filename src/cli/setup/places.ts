// The folders that sessions work in: on this machine, or with `--workspace` on the far side. A far path means nothing on
// this disk, so whatever may be one is looked up here, and not in `folders.ts`.
import { resolve } from 'node:path'
import { BelayError, type SessionInfo } from '../../messages/index.ts'
import { UsageError } from '../exit.ts'
import type { SessionFlags } from './flags.ts'
import { folderOf, isFolder, isWithin, notAFolder, placeOf, realPathOf } from './folders.ts'
import { farWorkspace } from './workspace.ts'

/** The real path of `--cwd`. A far one is relative to the workspace's root. */
export async function workFolderOf(flags: SessionFlags): Promise<string> {
  if (!farWorkspace()) return folderOf(flags)
  const place = await workPlaceOf(flags)
  if (await isWorkFolder(place)) return place
  throw notAFolder(flags.cwd ?? place)
}

/** Like `workFolderOf`, but the folder need not exist. */
export async function workPlaceOf(flags: SessionFlags): Promise<string> {
  const workspace = farWorkspace()
  if (!workspace) return placeOf(flags)
  const { cwd } = flags
  if (cwd === undefined) return workspace.root
  if (!cwd) throw notAFolder(cwd)
  const place = await realWorkPath(resolve(workspace.root, cwd))
  if (isWithin(workspace.root, place)) return place
  throw new UsageError(`--cwd names "${cwd}", which is outside the workspace's root, ${workspace.root}.`)
}

/** What the paths that a person types are relative to. Nobody stands in a far folder, so it is the session's by default. */
export async function baseOf({ worktree }: SessionInfo, flags: SessionFlags): Promise<string> {
  return farWorkspace() && flags.cwd === undefined && worktree !== undefined ? worktree : workPlaceOf(flags)
}

/** Follows the links in as much of an absolute path as exists. */
export async function realWorkPath(path: string): Promise<string> {
  const workspace = farWorkspace()
  if (!workspace) return realPathOf(path)
  // The last place is where the links lead.
  return (await workspace.findPlaces(workspace.root, [path])).places.at(-1)?.absolute ?? path
}

export async function isWorkFolder(path: string): Promise<boolean> {
  const workspace = farWorkspace()
  if (!workspace) return isFolder(path)
  return workspace.locate(path).then(
    () => true,
    (error: BelayError) => (['invalid-worktree', 'outside-root'].includes(error.code) ? false : Promise.reject(error)),
  )
}

/** Whether a session's folder is on the machine that this command works on. */
export function isOfThisMachine({ workspace }: SessionInfo): boolean {
  return workspace?.host === farWorkspace()?.host
}

/** Refuses a session whose files are on the other side of the link, or of a link that was not named. */
export function assertReachable({ id, worktree, workspace }: SessionInfo): void {
  if (Boolean(workspace) === Boolean(farWorkspace())) return
  const message = workspace
    ? `The session ${id} works in ${worktree} on ${workspace.host}. Add --workspace, with the command that reaches it.`
    : `The session ${id} was not made in a workspace. Leave --workspace out.`
  throw new BelayError('invalid-worktree', message)
}

/** A folder as a person is to see it, with its host if it is a far one. */
export function placeName(folder: string, workspace: { host: string } | undefined): string {
  return workspace ? `${workspace.host}:${folder}` : folder
}
