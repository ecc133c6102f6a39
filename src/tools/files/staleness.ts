// Keeps `write` from replacing changes that the model has not seen. What it has seen is worked out from the
// conversation, so it follows a fork or an undo, and outlasts compaction and the process.
import { posix } from 'node:path'
import { CONVERSATION, FILE_VIEWS } from '../../executor/index.ts'
import {
  BelayError,
  type FileView,
  type KnownFile,
  learnFile,
  learnFiles,
  type Message,
  viewsIn,
} from '../../messages/index.ts'
import { currentScope } from '../../scope/index.ts'
import { type ChangedFile, type ChangeRequest, digestOf, type WorkspacePath } from '../../workspace/index.ts'

/** What the first `count` messages of a run's conversation say, by path, so that each is looked at only once. */
const indexes = new WeakMap<readonly Message[], { count: number; files: Map<string, KnownFile> }>()

export function noteView(view: FileView): void {
  FILE_VIEWS.get(currentScope())?.push(view)
}

/** What the model takes to be at a path, if no link is on the way to it. */
export function expectedAt({ worktree, path: given }: WorkspacePath): ChangeRequest['expect'] {
  const path = posix.isAbsolute(given) ? posix.relative(worktree, given) : posix.normalize(given)
  const known = knowledgeOf(path)
  // A file that was read only in part has no digest, and no content has the empty one.
  return { path, digest: known && (known.digest ?? '') }
}

/** A file that the model has never seen may be replaced, since it cannot be writing that from memory. */
export function assertNotStale({ path, before, after }: ChangedFile): void {
  if (before === undefined || before === after) return
  const known = knowledgeOf(path)
  const digest = known && digestOf(before)
  if (known?.digest === digest) return
  const { reading } = known ?? {}
  const advice = reading && reading.digest === digest ? `Read the rest, from offset ${reading.next}` : 'Read it again'
  throw new BelayError(
    'file-changed',
    `${path} has changed since you last read or wrote it, so nothing was written. ${advice}, and keep those changes. Or use edit.`,
  )
}

function knowledgeOf(path: string): KnownFile | undefined {
  const scope = currentScope()
  const messages = CONVERSATION.get(scope)?.messages
  if (!messages) return undefined
  const index = indexes.get(messages) ?? { count: 0, files: new Map<string, KnownFile>() }
  indexes.set(messages, index)
  index.files = messages.slice(index.count, -1).reduce(learnFiles, index.files)
  index.count = Math.max(messages.length - 1, 0)
  // The model wrote this reply before it saw what the reply's own reads returned.
  return [...messages.slice(-1).flatMap(viewsIn), ...(FILE_VIEWS.get(scope) ?? [])]
    .filter((view) => view.path === path && view.how !== 'read')
    .reduce(learnFile, index.files.get(path))
}
