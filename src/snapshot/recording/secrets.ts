// Ignored files hold secrets, and a secret stays one when it is moved or copied to a path that git does not ignore.
// The store's folder `private` has an empty file for each such content, named by its hash.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { PathChange } from '../../messages/index.ts'
import { changesFile } from '../../messages/index.ts'
import { namesIn } from '../files.ts'
import { hashOf } from '../git/objects.ts'
import type { ScanContext } from '../scan/baseline.ts'
import type { Comparison } from '../scan/compare.ts'
import { editedCopies } from '../scan/edited-copies.ts'

export const EMPTY_FILE = hashOf('blob', Buffer.alloc(0))

/** Marks as private the changes to paths that any of `tests` says are ignored. */
export function markIgnored(changes: readonly PathChange[], ...tests: ((path: string) => boolean)[]): void {
  for (const change of changes) {
    if (!change.private && changesFile(change) && tests.some((isIgnored) => isIgnored(change.path)))
      change.private = true
  }
}

/**
 * Marks the changes that hold an ignored file's content as private, and remembers that content for later calls.
 * `pass` is given after a full pass, when the scanner also knows the ignored files that have not changed.
 * After a logged command, `otherSecrets` has their hashes instead.
 */
export function markCopiesOfSecrets(
  { repository, worktree, scanner }: ScanContext,
  changes: readonly PathChange[],
  pass?: Pick<Comparison, 'exposed'>,
  otherSecrets?: Pick<ReadonlySet<string>, 'has'>,
): void {
  const folder = join(repository.path, 'private')
  const shown = changes.filter((change) => !change.private && changesFile(change))
  const known = new Set(shown.length > 0 ? namesIn(folder) : [])
  const remember = (hash: string | undefined): void => {
    if (hash && hash !== EMPTY_FILE && !existsSync(join(folder, hash)))
      repository.objects.writeFile(join(folder, hash), '')
  }

  pass?.exposed.forEach(remember)

  const secrets = new Set(changes.flatMap((change) => (change.private && change.before?.hash) || []))
  if (pass && shown.length > 0) {
    // Content that was already at a path that is not ignored is no secret, as when a build copies a file.
    const changed = new Set(changes.map(({ path }) => path))
    const isUnchanged = (absolute: string): boolean => !changed.has(absolute.slice(worktree.path.length + 1))
    scanner.forEachFile((absolute, hash, ignored) => ignored && isUnchanged(absolute) && secrets.add(hash))
    scanner.forEachFile(
      (absolute, hash, ignored) => !ignored && secrets.has(hash) && isUnchanged(absolute) && secrets.delete(hash),
    )
    for (const { before } of shown) secrets.delete(before?.hash ?? '')
  }
  secrets.delete(EMPTY_FILE)

  for (const change of shown) {
    const [before = '', after = ''] = [change.before?.hash, change.after?.hash]
    if (![before, after].some((hash) => known.has(hash) || otherSecrets?.has(hash)) && !secrets.has(after)) continue
    change.private = true
    remember(change.after?.hash)
  }
  for (const change of pass || otherSecrets ? editedCopies(repository.objects, changes) : []) {
    change.private = true
    remember(change.after?.hash)
  }
}
