// The facts about a conversation that outlast a summary. Each is worked out from the latest summary, which carries it,
// and the messages after that. So it follows a fork or an undo, and is the same however much else has been loaded.

import { patchesIn } from './changes/undone.ts'
import type { Carried, CompactionPart, FileView, KnownFile, Message, PlainerForm } from './message.ts'
import { callsIn } from './message.ts'

/** Past this many, private files are carried by their folders. That hides more content from diffs, and never less. */
const MAX_PRIVATE_PATHS = 1_000

export function compactionOf({ parts: [first] }: Message): CompactionPart | undefined {
  return first?.type === 'compaction' ? first : undefined
}

/** What a new summary at the end of `messages` must carry. */
export function carriedAfter(messages: readonly Message[]): Pick<CompactionPart, 'carried'> {
  const recent = fromLastSummary(messages)
  const files = recent.reduce(learnFiles, new Map())
  const privatePaths = byFolderIfMany(privatePathsIn(recent))
  const plainer = recent.flatMap(plainerFormsIn)
  const carried: Carried = {
    ...(files.size > 0 && { files: Object.fromEntries(files) }),
    ...(privatePaths.length > 0 && { privatePaths }),
    ...(plainer.length > 0 && { plainer }),
  }
  return Object.keys(carried).length > 0 ? { carried } : {}
}

/** Adds what a message has shown the model of each file, in place unless it is a summary. */
export function learnFiles(files: Map<string, KnownFile>, message: Message): Map<string, KnownFile> {
  const summary = compactionOf(message)
  if (summary) return new Map(Object.entries(summary.carried?.files ?? {}))
  for (const view of viewsIn(message)) files.set(view.path, learnFile(files.get(view.path), view))
  return files
}

export function viewsIn(message: Message): FileView[] {
  // A change counts whatever became of its call, but a read only if the model got the result.
  return callsIn([message]).flatMap(({ views = [], status }) =>
    views.filter(({ how }) => how !== 'read' || status === 'succeeded'),
  )
}

export function learnFile(known: KnownFile | undefined, view: FileView): KnownFile {
  const { digest } = view
  if (!known || view.how === 'write') return { digest }
  // An edit shows the model nothing of what others have changed elsewhere in the file.
  if (view.how === 'edit') return view.before === known.digest ? { digest } : known
  const next = known.reading?.digest === digest ? known.reading.next : 1
  if (view.offset > next) return known
  return view.next === undefined ? { digest } : { ...known, reading: { digest, next: Math.max(next, view.next) } }
}

/** A patch knows what the ignore rules do not: that a call copied or moved a secret to this path. */
export function wasPrivate(messages: readonly Message[], path: string): boolean {
  const covers = (known: string): boolean => known === '' || known === path || path.startsWith(`${known}/`)
  return privatePathsIn(fromLastSummary(messages)).some(covers)
}

/** The forms that a step found, or that a summary carries. */
export function plainerFormsIn({ parts: [first] }: Message): PlainerForm[] {
  if (first?.type === 'compaction') return first.carried?.plainer ?? []
  return first?.type === 'step-start' && first.plainer ? [first.plainer] : []
}

function fromLastSummary(messages: readonly Message[]): readonly Message[] {
  return messages.slice(Math.max(messages.findLastIndex(compactionOf), 0))
}

function privatePathsIn(recent: readonly Message[]): string[] {
  const carried = (recent[0] && compactionOf(recent[0])?.carried?.privatePaths) ?? []
  const marked = patchesIn(recent).flatMap(({ changes }) =>
    changes.flatMap((change) => (change.private ? change.path : [])),
  )
  return [...new Set([...carried, ...marked])]
}

function byFolderIfMany(paths: string[]): string[] {
  const names = paths.map((path) => path.split('/'))
  let depth = names.reduce((most, { length }) => Math.max(most, length), 0)
  while (paths.length > MAX_PRIVATE_PATHS) {
    depth--
    paths = [...new Set(names.map((parts) => parts.slice(0, depth).join('/')))]
  }
  return paths
}
