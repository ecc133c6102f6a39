import type { GitChange } from '../../messages/index.ts'
import type { Repository } from '../repository/repository.ts'
import type { GitProblem } from './recorder.ts'
import { storedBlobs } from './state/blobs.ts'
import { isReplacement, sameMeaning } from './state/compare.ts'
import { otherFilesChanged, otherRefsChanged } from './state/other-files.ts'
import { changedParts } from './state/parts.ts'
import { describePush, remoteTraffic } from './state/remotes.ts'
import type { GitStates } from './state/state.ts'
import { loadState, UNREADABLE } from './state/storage.ts'

/**
 * What differs in meaning between two captures. `irreversible` has a sentence for each thing that no undo can take
 * back. A push is also a change, since it decides which branches may go back.
 */
export function gitChangesBetween(
  repository: Repository,
  before: GitStates,
  after: GitStates,
): { changes: GitChange[]; irreversible: GitProblem[] } {
  const blobs = storedBlobs(repository)
  const changes: GitChange[] = []
  const irreversible: GitProblem[] = []
  for (const path of [...new Set([...Object.keys(before), ...Object.keys(after)])].sort()) {
    const [from, to] = [before[path], after[path]]
    if (from === to) continue
    let parts: string[] | undefined
    if (from === UNREADABLE || to === UNREADABLE) {
      irreversible.push({ path, message: `The repository ${path} could not be read, so its changes cannot be undone.` })
    } else {
      const [old, fresh] = [from, to].map((id) => (id === undefined ? undefined : loadState(repository, id)))
      const { pushes } = remoteTraffic(blobs, old, fresh)
      irreversible.push(...pushes.map((push) => ({ path, message: describePush(push) })))
      const isInPlace = old && fresh && !isReplacement(blobs, old, fresh)
      for (const name of isInPlace ? otherFilesChanged(old, fresh) : [])
        irreversible.push({
          path,
          message: `${path}/${name} is no part of git's state, so changes to it cannot be undone.`,
        })
      for (const message of isInPlace ? otherRefsChanged(old, fresh) : []) irreversible.push({ path, message })
      if (isInPlace && sameMeaning(blobs, old, fresh) && pushes.length === 0) continue
      parts = isInPlace ? changedParts(blobs, old, fresh) : ['whole repository']
      if (pushes.length > 0) parts.push('push')
    }
    changes.push({ path, ...(from && { before: from }), ...(to && { after: to }), ...(parts && { parts }) })
  }
  return { changes, irreversible }
}

/** The same for one repository. A side at which it did not exist has no id. */
export function gitChangesAt(
  repository: Repository,
  path: string,
  before: string | undefined,
  after: string | undefined,
): ReturnType<typeof gitChangesBetween> {
  return gitChangesBetween(repository, before ? { [path]: before } : {}, after ? { [path]: after } : {})
}
