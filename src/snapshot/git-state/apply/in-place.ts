// Applies a step to a repository that exists before and after it.
import type { Repository } from '../../repository/repository.ts'
import { History, idOfLine } from '../objects/history.ts'
import { missingObjects } from '../objects/missing.ts'
import { Pool } from '../objects/pool.ts'
import { Stays } from '../plan/stays.ts'
import { FileCache } from '../read/file-cache.ts'
import type { Location } from '../read/location.ts'
import { operationFilesIn, readMeaning } from '../read/meaning.ts'
import { readFiles } from '../read/source.ts'
import { branchesHeldElsewhere } from '../read/worktrees.ts'
import { temporaryBlobs } from '../state/blobs.ts'
import { namesThatDiffer, sameOperation } from '../state/compare.ts'
import { addedRoots, mentionedObjectsOf, tipsOf } from '../state/roots.ts'
import type { GitState } from '../state/state.ts'
import { editsFor, filesOfStep } from './edits.ts'
import { addObjects, isPartialClone } from './objects.ts'
import { targetStateOf } from './target.ts'
import { type Edit, Transaction } from './transaction.ts'

export interface InPlaceStep {
  path: string
  location: Location
  from: GitState
  to: GitState
  message: string
}

/** Returns what had to be left alone. It takes no lock and writes nothing if there is nothing to do. */
export function applyInPlace(repository: Repository, step: InPlaceStep): Stays {
  const { path, location, from, to, message } = step
  const files = new Transaction(location, repository.threadId)
  const blobs = temporaryBlobs(repository)
  const pool = new Pool(repository, to.format)
  const objectsDir = `${location.commonDir}/objects`
  const history = new History(pool, { alternates: [objectsDir] })
  const source = { cache: new FileCache(), blobs }

  const inspect = (): { now: GitState; target: GitState; edits: Edit[]; stays: Stays } => {
    source.cache.begin()
    const now = readMeaning(source, location).state
    // What outlives an operation is normally ignored, but here it may be the rest of one that was half removed.
    if (!sameOperation(from, to)) {
      now.operation = readFiles(source, operationFilesIn(source, location.gitDir), () => location.gitDir)
    }
    const stays = new Stays(path)
    const target = targetStateOf({ blobs, history, stays, heldElsewhere: branchesHeldElsewhere(location) }, [
      now,
      from,
      to,
    ])
    const refs = namesThatDiffer(from.refs, to.refs).filter((ref) => target.refs[ref] === to.refs[ref])
    return { now, target, stays, edits: editsFor({ files, blobs, history }, { now, from, target, message }, refs) }
  }

  const touched = filesOfStep(from, to)
  files.clearLeftovers(touched)
  let found = inspect()
  if (found.edits.length === 0) return found.stays
  try {
    restoreObjects(files, pool, found.now, {
      roots: [...addedRoots(blobs, found.now, found.target), ...mentionedObjectsOf(blobs, found.target)],
      shallow: to.shallow,
    })
    // Look again under the locks, since a git command may have finished just before they were taken.
    while (files.lock(locksFor(found.edits))) found = inspect()
    files.stage(found.edits)
    files.commit()
  } finally {
    files.close(touched)
  }
  return found.stays
}

/** Git locks a ref to change its reflog, and `packed-refs` to delete any ref. */
function locksFor(edits: readonly Edit[]): string[] {
  const deletesRef = edits.some(({ name, data }) => !data && name.startsWith('refs/'))
  return [...edits.map(({ name }) => name.replace(/^logs\//, '')), ...(deletesRef ? ['packed-refs'] : [])]
}

function restoreObjects(
  files: Transaction,
  pool: Pool,
  now: GitState,
  wanted: { roots: string[]; shallow: string[] },
): void {
  const common = files.folderOf('config')
  const shallow = [...new Set([...now.shallow, ...wanted.shallow])]
  const missing = missingObjects(pool, common.pathOf('objects'), { roots: wanted.roots, present: tipsOf(now), shallow })
  if (missing.length === 0) return
  // When `git gc` prunes a commit at which history ends, it also takes it off the list of such commits.
  const ends = missing.map(idOfLine).filter((id) => wanted.shallow.includes(id) && !now.shallow.includes(id))
  if (ends.length > 0) {
    files.lock(['shallow'])
    files.stage([{ name: 'shallow', data: Buffer.from(`${[...now.shallow, ...ends].join('\n')}\n`) }])
    files.commit()
  }
  addObjects(pool, common, files.staging, missing, isPartialClone(common.root))
}
