// A sandboxed command may put a link in a folder's place after a path has been checked, and Belay would follow it out of
// the sandbox. So under a policy, a file is reached through an open descriptor, whose true path the kernel tells.

import { constants, type FileHandle, mkdir, open, readlink } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { BelayError } from '../../messages/index.ts'

const { O_RDONLY, O_DIRECTORY, O_NONBLOCK } = constants

export const CAN_PIN: boolean = process.platform === 'linux'

/** Opens a path for reading. Rejects with `file-changed` if a link is on the way to it by now. */
export async function openPinned(path: string, flags = 0): Promise<FileHandle> {
  const handle = await open(path, O_RDONLY | O_NONBLOCK | flags)
  if ((await readlink(pathOf(handle)).catch(() => undefined)) === path) return handle
  await handle.close()
  throw new BelayError('file-changed', `Something else has just changed ${path}. Read it and try again.`)
}

/** Makes any missing folders above a path, and gives `use` a name for it that no later link can divert. */
export async function withPinnedFolder(path: string, use: (pinned: string) => Promise<unknown>): Promise<void> {
  const folder = dirname(path)
  const handle = await openPinned(folder, O_DIRECTORY).catch(async (error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error
    await withPinnedFolder(folder, (pinned) => mkdir(pinned, { recursive: true }))
    return openPinned(folder, O_DIRECTORY)
  })
  await use(`${pathOf(handle)}/${basename(path)}`).finally(() => handle.close())
}

function pathOf({ fd }: FileHandle): string {
  return `/proc/self/fd/${fd}`
}
