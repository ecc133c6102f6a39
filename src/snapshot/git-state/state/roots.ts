// The git objects that a state names. It needs these, and all that they lead to.
import { hexIdOf, SUBMODULE_MODE } from '../formats/index-file.ts'
import { parseReflog } from '../formats/reflog.ts'
import { isObjectId } from '../formats/refs.ts'
import type { Blobs } from './blobs.ts'
import { loadIndex } from './index-chunks.ts'
import { contentOf, type GitState, stashCommitOf } from './state.ts'

/** What HEAD, the refs and the stash point at. */
export function tipsOf({ head, refs, stash, surroundings }: GitState): string[] {
  const values = [head, ...Object.values(refs), ...Object.values(surroundings?.refs ?? {})]
  return [...new Set([...values, ...stash.map(stashCommitOf)])].filter(isObjectId)
}

/** The objects in the index, apart from those in the chunks `known`. */
export function stagedObjectsOf(blobs: Blobs, state: GitState, known: ReadonlySet<string> = new Set()): string[] {
  const chunks = state.index.chunks.filter((chunk) => !known.has(chunk))
  const entries = loadIndex(blobs, { ...state.index, chunks }, state.format)
  return entries.filter(({ mode }) => mode !== SUBMODULE_MODE).map(hexIdOf)
}

/** The ids in reflogs and in an operation's files. Some may be abbreviated, or name no object. */
export function mentionedObjectsOf(blobs: Blobs, { operation, surroundings }: GitState): string[] {
  const ids = Object.entries(operation).flatMap(([name, file]) => {
    const pattern = name === 'sequencer/todo' ? /(?<=^\w+ )[0-9a-f]{4,64}\b/gm : /\b[0-9a-f]{40}([0-9a-f]{24})?\b/g
    return contentOf(blobs, file).toString('latin1').match(pattern) ?? []
  })
  const logged = Object.entries(surroundings?.files ?? {}).flatMap(([name, file]) => {
    if (name === 'ORIG_HEAD') return contentOf(blobs, file).toString().trim()
    return name.startsWith('logs/') ? parseReflog(contentOf(blobs, file)).flatMap(({ from, to }) => [from, to]) : []
  })
  return [...new Set([...ids, ...logged.filter(isObjectId)])]
}

export function rootsOf(blobs: Blobs, state: GitState, knownChunks?: ReadonlySet<string>): string[] {
  return [...tipsOf(state), ...stagedObjectsOf(blobs, state, knownChunks), ...mentionedObjectsOf(blobs, state)]
}

/** The tips and staged objects that `to` has and `from` has not. */
export function addedRoots(blobs: Blobs, from: GitState, to: GitState): string[] {
  const ownRoots = (state: GitState, other: GitState): string[] => [
    ...tipsOf(state),
    ...stagedObjectsOf(blobs, state, new Set(other.index.chunks)),
  ]
  const known = new Set(ownRoots(from, to))
  return [...new Set(ownRoots(to, from))].filter((id) => !known.has(id))
}
