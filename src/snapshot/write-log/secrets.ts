// The log sees no reads, so it cannot tell that a new file is a copy of an ignored one. Two things tell it instead: the
// hashes of the ignored files as the last sweep found them, and the ignored files that the command names.

import { isAbsolute, join, posix } from 'node:path'
import type { PathChange } from '../../messages/index.ts'
import { changesFile } from '../../messages/index.ts'
import { readTextOrEmpty, statOf } from '../files.ts'
import { relativeWithin } from '../paths.ts'
import type { RecordContext } from '../recording/context.ts'
import { EMPTY_FILE, markCopiesOfSecrets, markIgnored } from '../recording/secrets.ts'
import type { Repository } from '../repository/repository.ts'
import { isGloballyIgnored } from '../scan/global-ignore.ts'
import { ignoreTester } from '../scan/ignore-rules.ts'
import { stampOf } from '../scan/path-state.ts'
import { unreadSegments } from './segments.ts'

const INDEX = 'ignored-hashes'
const MAX_NAMED = 200
const MAX_NAMED_BYTES = 2 ** 20

let lastIndex: { version: string; hashes: ReadonlySet<string> } | undefined

/** Call it after a full pass. Content that is also at a path that git does not ignore is no secret. */
export function indexSecrets({ repository, scanner }: RecordContext): void {
  const secrets = new Set<string>()
  scanner.forEachFile((_, hash, ignored) => ignored && hash !== EMPTY_FILE && secrets.add(hash))
  scanner.forEachFile((_, hash, ignored) => ignored || secrets.delete(hash))
  const [old, fresh] = [[...indexOf(repository)], secrets]
  // A command that is still running may have moved a secret into the open, and has not said so yet.
  const isAnyLogOpen = unreadSegments(repository.path).length > 0
  const index = [...new Set([...(isAnyLogOpen ? old : []), ...fresh])].join('\n')
  if (old.join('\n') !== index) repository.objects.writeFile(join(repository.path, INDEX), index)
}

/** The hashes of the ignored files. The last index that was read is kept, so that a step does not pay for every ignored file. */
export function indexOf(repository: Repository): ReadonlySet<string> {
  const file = join(repository.path, INDEX)
  const stats = statOf(file)
  const version = `${file} ${stats?.ino} ${stats && stampOf(stats)}`
  if (lastIndex?.version !== version)
    lastIndex = { version, hashes: new Set(readTextOrEmpty(file).split('\n').filter(Boolean)) }
  return lastIndex.hashes
}

/** Marks as private the logged changes that are outside the worktree, ignored, or copies of ignored files. */
export function markLoggedSecrets(context: RecordContext, changes: readonly PathChange[], text: string): void {
  const { worktree, repository } = context
  const isIgnored = ignoreTester(worktree.path)
  for (const change of changes) if (isAbsolute(change.path)) change.private = true
  markIgnored(changes, isIgnored, isGloballyIgnored, ...ignoredBefore(context, changes))
  const shown = changes.filter((change) => !change.private && changesFile(change))
  if (shown.length === 0) return
  const [changed, open] = [new Set(changes.map(({ path }) => path)), new Set(shown.map(({ before }) => before?.hash))]
  const named = namedFiles(context, text)
    .filter((path) => !changed.has(path) && (isIgnored(path) || isGloballyIgnored(path)))
    .flatMap((path) => worktree.stateAt(path, false)?.hash ?? [])
    .filter((hash) => hash !== EMPTY_FILE && !open.has(hash))
  const index = indexOf(repository)
  const secrets = { has: (hash: string): boolean => index.has(hash) || named.includes(hash) }
  const inside = changes.filter(({ path }) => !isAbsolute(path))
  markCopiesOfSecrets(context, inside, undefined, secrets)
}

/** A command may delete or change an ignore file along with what that ignored. */
function ignoredBefore({ worktree }: RecordContext, changes: readonly PathChange[]): ((path: string) => boolean)[] {
  const texts = new Map<string, string>()
  for (const { path, before } of changes.toReversed()) {
    if (posix.basename(path) === '.gitignore' && before?.hash)
      texts.set(worktree.absolute(path), worktree.objects.read('blob', before.hash).toString())
  }
  return texts.size > 0 ? [ignoreTester(worktree.path, texts)] : []
}

/** The small files of the worktree that are words of the command. */
function namedFiles({ worktree }: RecordContext, text: string): string[] {
  const words = [...new Set(['.env', ...text.split(/[\s'"`;&|<>()=\0]+/, MAX_NAMED)])]
  return words.flatMap((word) => {
    const path = relativeWithin(worktree.path, posix.resolve(worktree.path, word))
    try {
      const stats = path ? statOf(worktree.absolute(path)) : undefined
      return path && stats?.isFile() && stats.size <= MAX_NAMED_BYTES ? path : []
    } catch {
      // A word need not be a valid path.
      return []
    }
  })
}
