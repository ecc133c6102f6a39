// Keeps `write` from replacing changes that the model has not seen. What it has seen is worked out from the
// conversation, so it follows a fork or an undo, and outlasts compaction and the process.
import { createHash } from 'node:crypto'
import { CONVERSATION, FILE_VIEWS } from '../../executor/index.ts'
import { BelayError, callsIn, type FileView, type Message } from '../../messages/index.ts'
import { currentScope } from '../../scope/index.ts'
import type { FileChange } from './change.ts'

/** What the model knows of one file. */
interface Knowledge {
  digest: string
  /** A newer version that it is reading page by page, and the first line of it that it lacks. */
  reading?: { digest: string; next: number }
}

/** What the first `count` messages of a run's conversation say, by path, so that each is looked at only once. */
const indexes = new WeakMap<readonly Message[], { count: number; files: Map<string, Knowledge> }>()

/** Short, since it only has to tell the versions of one file apart, and is stored for private files too. */
export function digestOf(...chunks: (string | Uint8Array)[]): string {
  const hash = createHash('sha256')
  for (const chunk of chunks) hash.update(chunk)
  return hash.digest('hex').slice(0, 8)
}

export function noteView(view: FileView): void {
  FILE_VIEWS.get(currentScope())?.push(view)
}

/** A file that the model has never seen may be replaced, since it cannot be writing that from memory. */
export function assertNotStale({ path, before, after }: FileChange): void {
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

function knowledgeOf(path: string): Knowledge | undefined {
  const scope = currentScope()
  const messages = CONVERSATION.get(scope)?.messages
  if (!messages) return undefined
  const index = indexes.get(messages) ?? { count: 0, files: new Map<string, Knowledge>() }
  indexes.set(messages, index)
  for (const view of viewsIn(messages.slice(index.count, -1))) {
    index.files.set(view.path, learn(index.files.get(view.path), view))
  }
  index.count = Math.max(messages.length - 1, 0)
  // The model wrote this reply before it saw what the reply's own reads returned.
  return [...viewsIn(messages.slice(-1)), ...(FILE_VIEWS.get(scope) ?? [])]
    .filter((view) => view.path === path && view.how !== 'read')
    .reduce(learn, index.files.get(path))
}

function viewsIn(messages: readonly Message[]): FileView[] {
  // A change counts whatever became of its call, but a read only if the model got the result.
  return callsIn(messages).flatMap(({ views = [], status }) =>
    views.filter(({ how }) => how !== 'read' || status === 'succeeded'),
  )
}

function learn(known: Knowledge | undefined, view: FileView): Knowledge {
  const { digest } = view
  if (!known || view.how === 'write') return { digest }
  // An edit shows the model nothing of what others have changed elsewhere in the file.
  if (view.how === 'edit') return view.before === known.digest ? { digest } : known
  const next = known.reading?.digest === digest ? known.reading.next : 1
  if (view.offset > next) return known
  return view.next === undefined ? { digest } : { ...known, reading: { digest, next: Math.max(next, view.next) } }
}
