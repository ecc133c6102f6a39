// A state is stored as a tree: a few JSON blobs, and links to all content that they name, so that one pin keeps it all.
import { BelayError } from '../../../messages/index.ts'
import { FILE, FOLDER } from '../../git/modes.ts'
import { readTree, type TreeEntry, writeTree } from '../../git/trees.ts'
import type { Repository } from '../../repository/repository.ts'
import { type GitState, sorted } from './state.ts'

/** Stands for a `.git` that exists but cannot be read. Without it, the repository would seem deleted, and later new. */
export const UNREADABLE = 'unreadable'

const MAIN = 'git-state.json'
const MAX_FLAT_LINKS = 128

export function saveState({ objects }: Repository, state: GitState): string {
  const { format, head, stash, index, shallow, isSwapped, surroundings } = state
  const [settings, operation] = [sorted(state.settings), sorted(state.operation)]
  const json = (name: string, value: unknown): TreeEntry => ({
    name,
    mode: FILE,
    hash: objects.put('blob', Buffer.from(JSON.stringify(value))),
  })
  const linksTo = (name: string, hashes: string[]): TreeEntry => {
    const links = hashes.map((hash) => ({ name: hash, mode: FILE, hash }))
    return { name, mode: FOLDER, hash: writeTree(objects, links) }
  }
  // Large parts are stored apart, so that states share those that did not change.
  const entries = [
    json(MAIN, { format, head, stash, index, settings, operation, shallow, isSwapped }),
    json('refs.json', sorted(state.refs)),
  ]
  if (surroundings) {
    const { refs, ...rest } = surroundings
    entries.push(json('other-refs.json', refs), json('surroundings.json', rest))
  }
  const hashes = [...new Set(blobsOf(state))]
  for (const prefix of hashes.length > MAX_FLAT_LINKS ? '0123456789abcdef' : ['']) {
    const group = hashes.filter((hash) => hash.startsWith(prefix))
    if (group.length > 0) entries.push(linksTo(`content${prefix}`, group))
  }
  return writeTree(objects, entries)
}

export function loadState({ objects }: Repository, id: string): GitState {
  const entries = readTree(objects, id)
  const json = <T>(name: string): T | undefined => {
    const entry = entries.find((candidate) => candidate.name === name)
    return entry && JSON.parse(objects.read('blob', entry.hash).toString())
  }
  const main = json<GitState>(MAIN)
  if (!main) throw new BelayError('invalid-git-change', `${id} is not a stored git state. Use an id from a capture.`)
  const rest = json<NonNullable<GitState['surroundings']>>('surroundings.json')
  const surroundings = rest && { ...rest, refs: json<GitState['refs']>('other-refs.json') ?? {} }
  return { ...main, refs: json('refs.json') ?? {}, surroundings }
}

export function pinState(repository: Repository, owner: string, id: string): void {
  // A single hash is pinned as it is, so this works for a tree too.
  repository.keepBlobs(owner, [id])
}

/** Whether a tree's entries are those of a state. A snapshot of a worktree could hold a file of the same name. */
export function isStateTree(entries: readonly TreeEntry[]): boolean {
  const isPart = ({ name }: TreeEntry): boolean =>
    /^(content.?|(git-state|refs|other-refs|surroundings)\.json)$/.test(name)
  return entries.some(({ name }) => name === MAIN) && entries.every(isPart)
}

function blobsOf({ index, settings, operation, surroundings }: GitState): string[] {
  const files = [settings, operation, surroundings?.files ?? {}].flatMap((group) => Object.values(group))
  const inner = [...Object.values(surroundings?.inner ?? {}), surroundings?.main ?? []].flat().flatMap(blobsOf)
  return [...index.chunks, ...files.map(({ hash }) => hash), ...inner]
}
