// A read-only folder is made writable for a moment, to change what is in it. A note in the snapshot store holds its mode
// meanwhile, so that the mode comes back after a crash too.

import { chmodSync, lstatSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { PathChange } from '../../messages/index.ts'
import { codeOf } from '../errors.ts'
import { namesIn, readTextOrEmpty, statOf } from '../files.ts'
import { relativeWithin } from '../paths.ts'
import { shortDigest } from '../repository/location.ts'
import { MODE_NOTES } from '../repository/repository.ts'
import type { Worktree } from '../scan/worktree.ts'

interface ModeNote {
  /** It is relative if the folder is in the worktree, so that it still holds after a move. */
  path: string
  mode: number
}

const OWNER_WRITES = 0o200

/** Runs `work`. If it fails because the folder of one of `paths` is read-only, retries with that made writable meanwhile. */
export function withWritableFolders(worktree: Worktree, paths: readonly string[], work: () => void): void {
  try {
    work()
  } catch (error) {
    const folders = codeOf(error) === 'EACCES' ? [...new Set(paths.map((path) => dirname(path)))] : []
    const notes = folders
      .map(
        (folder): ModeNote => ({ path: relativeWithin(worktree.path, folder) ?? folder, mode: lstatSync(folder).mode }),
      )
      .filter(({ mode }) => !(mode & OWNER_WRITES))
    if (notes.length === 0) throw error
    try {
      for (const note of notes) {
        worktree.objects.writeFile(fileOf(worktree, note), JSON.stringify(note))
        chmodSync(worktree.absolute(note.path), note.mode | OWNER_WRITES)
      }
      work()
    } finally {
      for (const note of notes) restoreMode(worktree, note)
    }
  }
}

/** Makes the folders above `changes` read-only again, where a crash or an error has left them writable. */
export function restoreReadOnlyFolders(worktree: Worktree, changes: readonly PathChange[]): void {
  const folder = join(worktree.objects.repositoryPath, MODE_NOTES)
  for (const name of namesIn(folder)) {
    // A power cut can leave an empty file.
    const note: ModeNote | null = JSON.parse(readTextOrEmpty(join(folder, name)) || 'null')
    if (!note) continue
    // Any other note may be that of another session, which is working in its folder now.
    const prefix = `${worktree.absolute(note.path)}/`
    if (changes.some(({ path }) => worktree.absolute(path).startsWith(prefix))) restoreMode(worktree, note)
  }
}

/** A mode that someone else has set since then stays. */
function restoreMode(worktree: Worktree, note: ModeNote): void {
  const absolute = worktree.absolute(note.path)
  if (statOf(absolute)?.mode === (note.mode | OWNER_WRITES)) chmodSync(absolute, note.mode)
  rmSync(fileOf(worktree, note), { force: true })
}

function fileOf(worktree: Worktree, { path }: ModeNote): string {
  return join(worktree.objects.repositoryPath, MODE_NOTES, shortDigest(path))
}
