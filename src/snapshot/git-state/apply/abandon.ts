// Tells how far an undo that is being given up got with a repository, and clears away what it left there.
import { renameSync, rmSync } from 'node:fs'
import type { AbandonReport, GitChange } from '../../../messages/index.ts'
import { statOf } from '../../files.ts'
import { FileCache } from '../read/file-cache.ts'
import { dotGitAt, locate } from '../read/location.ts'
import { readRepository } from '../read/repository.ts'
import type { GitRecorder } from '../recorder.ts'
import { temporaryBlobs } from '../state/blobs.ts'
import { isReplacement, sameOwnMeaning } from '../state/compare.ts'
import type { GitState } from '../state/state.ts'
import { loadState } from '../state/storage.ts'
import { filesOfStep } from './edits.ts'
import { Transaction } from './transaction.ts'
import { NEW, OLD } from './whole.ts'

/** It never throws, since abandoning must work whatever is broken. */
export function abandonGit(recorder: GitRecorder, step: GitChange): Required<AbandonReport> {
  const { repository, worktreePath } = recorder
  const { path } = step
  const notes: string[] = []
  let state: AbandonReport['files'][number]['state'] = 'unknown'
  try {
    const dotGit = dotGitAt(worktreePath, path)
    const [from, to] = [step.before, step.after].map((id) => (id ? loadState(repository, id) : undefined))
    if (!dotGit) return { files: [{ path, state }], notes }
    try {
      clearLeftovers(recorder, dotGit, from, to)
    } catch {
      notes.push(leftoverNote(path))
    }
    const blobs = temporaryBlobs(repository)
    const location = locate(dotGit)
    const now = location && readRepository({ cache: new FileCache(), blobs }, location)
    const isAt = (side: GitState | undefined): boolean =>
      side && now
        ? sameOwnMeaning(blobs, side, now) && !(to?.isSwapped && isReplacement(blobs, side, now))
        : side === now
    state = isAt(to) ? 'done' : isAt(from) ? 'not-done' : 'unknown'
  } catch {
    if (notes.length === 0) notes.push(leftoverNote(path))
  }
  return { files: [{ path, state }], notes }
}

function clearLeftovers({ repository }: GitRecorder, dotGit: string, from?: GitState, to?: GitState): void {
  // A swap that stopped between its two renames has left no repository in place.
  if (from && to && statOf(dotGit + OLD) && !statOf(dotGit)) renameSync(dotGit + OLD, dotGit)
  for (const side of [dotGit + NEW, dotGit + OLD]) if (statOf(side)) rmSync(side, { recursive: true })
  const location = locate(dotGit)
  if (location && from && to) new Transaction(location, repository.threadId).clearLeftovers(filesOfStep(from, to))
}

function leftoverNote(path: string): string {
  return `The undo may have left ${path}${NEW}, ${path}${OLD}, or lock files and a belay-* folder in ${path}.`
}
