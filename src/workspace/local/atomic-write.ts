import type { Stats } from 'node:fs'
import { access, constants, mkdir, open, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { newId } from '../../messages/index.ts'
import type { Location } from './locate.ts'

/** Writes beside the file and renames, so that a stop or a crash leaves the old content or the new. */
export async function writeAtomically(
  { absolute, stats }: Location,
  text: string,
  signal?: AbortSignal,
): Promise<void> {
  signal?.throwIfAborted()
  // A rename would replace even a read-only file, so check the permission first.
  if (stats) await access(absolute, constants.W_OK)
  else await mkdir(dirname(absolute), { recursive: true })
  const draft = join(dirname(absolute), newId('.belay'))
  try {
    await writeDraft(draft, text, stats, signal)
    signal?.throwIfAborted()
    await rename(draft, absolute)
  } catch (error) {
    await rm(draft, { force: true })
    throw error
  }
}

async function writeDraft(
  path: string,
  text: string,
  original: Stats | undefined,
  signal?: AbortSignal,
): Promise<void> {
  const file = await open(path, 'wx', original?.mode)
  try {
    await file.writeFile(text, { signal })
    if (original) {
      // Only root may change a file's owner. For other users, the write goes ahead without that.
      await file.chown(original.uid, original.gid).catch(() => {})
      await file.chmod(original.mode)
    }
    await file.sync()
  } finally {
    await file.close()
  }
}
