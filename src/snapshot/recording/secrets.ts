// Ignored files hold secrets, and a secret stays one when it is moved or copied to a path that git does not ignore.
// The store's folder `private` has an empty file for each such content, named by its hash.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { PathChange } from '../../messages/index.ts'
import { changesFile } from '../../messages/index.ts'
import { namesIn } from '../files.ts'
import { hashOf } from '../git/objects.ts'
import type { ScanContext } from '../scan/baseline.ts'

const EMPTY_FILE = hashOf('blob', Buffer.alloc(0))

/**
 * Marks the changes that hold an ignored file's content as private, and remembers that content for later calls.
 * `formerlyIgnored` is given after a pass, when the scanner knows the other ignored files. `exposed` is the content of
 * the files that git has stopped ignoring.
 */
export function markCopiesOfSecrets(
  { repository, worktree, scanner }: ScanContext,
  changes: readonly PathChange[],
  formerlyIgnored: readonly string[] | undefined,
  exposed: readonly string[],
): void {
  const folder = join(repository.path, 'private')
  const shown = changes.filter((change) => !change.private && changesFile(change))
  const known = new Set(shown.length > 0 ? namesIn(folder) : [])
  const remember = (hash: string | undefined): void => {
    if (hash && hash !== EMPTY_FILE && !existsSync(join(folder, hash)))
      repository.objects.writeFile(join(folder, hash), '')
  }

  exposed.forEach(remember)

  const secrets = new Set(formerlyIgnored)
  if (formerlyIgnored && shown.length > 0) {
    // Content that was already at a path that is not ignored is no secret, as when a build copies a file.
    const changed = new Set(changes.map(({ path }) => worktree.absolute(path)))
    const open = new Set(shown.map(({ before }) => before?.hash))
    scanner.forEachFile((absolute, hash, ignored) => {
      if (!changed.has(absolute)) (ignored ? secrets : open).add(hash)
    })
    for (const hash of open) secrets.delete(hash ?? '')
  }
  secrets.delete(EMPTY_FILE)

  for (const change of shown) {
    const [before = '', after = ''] = [change.before?.hash, change.after?.hash]
    if (!known.has(before) && !known.has(after) && !secrets.has(after)) continue
    change.private = true
    remember(change.after?.hash)
  }
}
