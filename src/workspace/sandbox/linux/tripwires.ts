// No mount can cover a symbolic link, or a file of git's that does not exist. These are watched, and put back.

import { randomBytes } from 'node:crypto'
import { type FSWatcher, readlinkSync, renameSync, symlinkSync, watch } from 'node:fs'
import { dirname } from 'node:path'
import { messageOf } from '../../../messages/index.ts'
import { attempt, real, statsAt } from '../paths.ts'

/** Keeps each path as it is now: a link, or missing. Returns a function that looks a last time, and stops watching. */
export function setTripwires(paths: readonly string[], onRefusal: (sentence: string) => void): () => void {
  const wires = paths.map((path) => ({ path, target: targetOf(path) }))
  const check = (): void => {
    for (const { path, target } of wires) {
      const exists = statsAt(path) !== undefined
      if (target === undefined ? !exists : targetOf(path) === target) continue
      // This runs outside the sandbox, so it must not follow a link that has taken a folder's place.
      if (real(dirname(path)) !== dirname(path)) continue
      const aside = `${path}.refused-${randomBytes(4).toString('hex')}`
      try {
        if (exists) renameSync(path, aside)
        if (target !== undefined) symlinkSync(target, path)
        onRefusal(
          `The sandbox protects ${path}, and has put it back as it was.${exists ? ` The new one is ${aside}.` : ''}`,
        )
      } catch (error) {
        onRefusal(`${path} was changed, and could not be put back (${messageOf(error)}). Tell the user.`)
      }
    }
  }
  const folders = [...new Set(paths.map(dirname))]
  const watchers = folders.map((folder) =>
    attempt((): FSWatcher => watch(folder, { persistent: false }, check).on('error', () => {})),
  )
  return () => {
    for (const watcher of watchers) watcher?.close()
    check()
  }
}

function targetOf(path: string): string | undefined {
  return statsAt(path)?.isSymbolicLink() ? attempt(() => readlinkSync(path)) : undefined
}
