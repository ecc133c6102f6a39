import type { Stats } from 'node:fs'
import { access, constants, mkdir, open, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { newId } from '../../messages/index.ts'
import type { Place } from '../paths.ts'

/** Writes beside the file and renames, so that a stop or a crash leaves the old content or the new. */
export async function replaceFile({ absolute, stats }: Place, text: string, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted()
  // A rename would replace even a read-only file.
  if (stats) await access(absolute, constants.W_OK)
  else await mkdir(dirname(absolute), { recursive: true })
  const draft = join(dirname(absolute), newId('.belay'))
  try {
    await writeDraft(draft, text, stats, signal)
    signal.throwIfAborted()
    await rename(draft, absolute)
  } catch (error) {
    await rm(draft, { force: true })
    throw error
  }
}

async function writeDraft(path: string, text: string, like: Stats | undefined, signal: AbortSignal): Promise<void> {
  const file = await open(path, 'wx', like?.mode)
  try {
    await file.writeFile(text, { signal })
    if (like) {
      // Only root may give a file away; for others, the content matters more than the owner.
      await file.chown(like.uid, like.gid).catch(() => {})
      await file.chmod(like.mode)
    }
    await file.sync()
  } finally {
    await file.close()
  }
}
