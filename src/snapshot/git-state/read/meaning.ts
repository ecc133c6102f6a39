// Reads the parts of a repository that an undo takes back, straight from their files.
import { closeSync, constants, openSync, readFileSync } from 'node:fs'
import { readTextOrEmpty } from '../../files.ts'
import { parseConfig, wordOf } from '../formats/config.ts'
import { type IndexEntry, parseIndex } from '../formats/index-file.ts'
import { parseReflog } from '../formats/reflog.ts'
import { isObjectId, type ObjectFormat, parseLooseRef, parsePackedRefs, type Refs } from '../formats/refs.ts'
import { storeIndex } from '../state/index-chunks.ts'
import { isOperationFile, OPERATION_FOLDERS, outlivesOperation } from '../state/operation.ts'
import { CONFIG_FILES, type Files, type GitState, type StoredIndex, stashCommitOf } from '../state/state.ts'
import { folderFor, type Location } from './location.ts'
import { pathsUnder, readFiles, type Source, unlessLink } from './source.ts'

export const INFO_FILES: readonly string[] = ['info/attributes', 'info/exclude', 'info/sparse-checkout']

/** Git needs both, and takes a folder that lacks one for no repository. */
const NEEDED_FOLDERS = ['objects', 'refs']

export function lacksFolder({ cache }: Source, commonDir: string): boolean {
  return NEEDED_FOLDERS.some((name) => !cache.list(commonDir).some((entry) => entry.name === name))
}

/** A repository's meaning, and the refs that are not part of it. It throws if the repository cannot be covered. */
export function readMeaning(
  source: Source,
  location: Location,
  mayLackFolder = false,
): { state: GitState; otherRefs: Refs } {
  const { cache } = source
  const { commonDir } = location
  const format = readFormat(commonDir)
  for (const name of NEEDED_FOLDERS) {
    const found = cache.list(commonDir).find((entry) => entry.name === name)
    if (!(found?.isFolder ?? mayLackFolder)) throw new Error(`its ${name} folder is missing, or is a symbolic link`)
  }
  const [refs, otherRefs]: [Refs, Refs] = [{}, {}]
  const all = readRefs(source, commonDir)
  for (const name of Object.keys(all).sort()) {
    if (name !== 'refs/stash') (/^refs\/(heads|tags)\//.test(name) ? refs : otherRefs)[name] = all[name] ?? ''
  }
  const shallow = cache.read(`${commonDir}/shallow`, (data) => data.toString().split('\n').filter(isObjectId)) ?? []
  const stash = readStash(source, commonDir, all['refs/stash'])
  const state = { ...readCheckout(source, location, format), refs, stash, shallow }
  return { state: { ...state, settings: readSettings(source, location) }, otherRefs }
}

/** The part of the meaning that each linked worktree has for itself. */
export function readCheckout(source: Source, { gitDir }: Location, format: ObjectFormat): GitState {
  const parseHead = unlessLink('HEAD', (data) => data.toString().trim())
  const head = source.cache.read(`${gitDir}/HEAD`, parseHead) ?? ''
  const names = operationFilesIn(source, gitDir)
  const operation = readFiles(source, names.every(outlivesOperation) ? [] : names, () => gitDir)
  const index = readIndex(source, gitDir, format)
  return { format, head, refs: {}, stash: [], index, settings: {}, operation, shallow: [] }
}

export function operationFilesIn({ cache }: Source, gitDir: string): string[] {
  const single = cache.list(gitDir).flatMap(({ name }) => (isOperationFile(name) ? name : []))
  const nested = OPERATION_FOLDERS.flatMap((folder) => pathsUnder(cache, gitDir, folder))
  return [...single, ...nested].filter((name) => !name.endsWith('.lock'))
}

export function parseIndexIn(gitDir: string, data: Buffer, format: ObjectFormat): IndexEntry[] {
  // A pipe in the file's place must not block the thread.
  const flag = constants.O_RDONLY | constants.O_NONBLOCK
  return parseIndex(data, format, (id) => {
    const file = openSync(`${gitDir}/sharedindex.${id}`, flag)
    try {
      return readFileSync(file)
    } finally {
      closeSync(file)
    }
  })
}

function readFormat(commonDir: string): ObjectFormat {
  const config = parseConfig(Buffer.from(readTextOrEmpty(`${commonDir}/config`)))
  if ((wordOf(config, 'extensions.refstorage') ?? 'files') !== 'files') {
    throw new Error('it keeps its refs in the reftable format')
  }
  const format = wordOf(config, 'extensions.objectformat') ?? 'sha1'
  if (format !== 'sha1' && format !== 'sha256') throw new Error('it uses an unknown object format')
  return format
}

function readRefs({ cache }: Source, commonDir: string): Refs {
  const loose: Refs = {}
  const parse = unlessLink('ref or folder of refs', parseLooseRef)
  for (const name of pathsUnder(cache, commonDir, 'refs')) {
    if (name.endsWith('.lock') || /^refs\/(bisect|rewritten)\//.test(name)) continue
    // There may be thousands of remote-tracking refs. Git replaces one by renaming, so only their folders are watched.
    const value = cache.read(`${commonDir}/${name}`, parse, !name.startsWith('refs/remotes/'))
    if (value) loose[name] = value
  }
  // Loose refs are read first, because `git pack-refs` deletes them only once they are packed.
  return { ...cache.read(`${commonDir}/packed-refs`, unlessLink('packed-refs', parsePackedRefs)), ...loose }
}

function readStash({ cache }: Source, commonDir: string, tip: string | undefined): string[] {
  const entries = cache.read(`${commonDir}/logs/refs/stash`, (data) => parseReflog(data).map(({ text }) => text)) ?? []
  return isObjectId(tip) && stashCommitOf(entries.at(-1) ?? '') !== tip ? [...entries, tip] : entries
}

function readIndex({ cache, blobs }: Source, gitDir: string, format: ObjectFormat): StoredIndex {
  const parse = (data: Buffer): StoredIndex => {
    let entries: IndexEntry[]
    try {
      entries = parseIndexIn(gitDir, data, format)
    } catch {
      return { chunks: [blobs.put(data)], isDamaged: true }
    }
    return storeIndex(blobs, entries)
  }
  const path = `${gitDir}/index`
  return cache.tolerateRewrites(path, () => cache.read(path, unlessLink('index', parse)) ?? { chunks: [] })
}

function readSettings(source: Source, location: Location): Files {
  const { cache } = source
  const info = INFO_FILES.filter((name) => cache.watch(`${folderFor(location, name)}/info`)?.isDirectory())
  // `hooks` itself is read too, since it is often a link.
  const names = [...CONFIG_FILES, 'hooks', ...pathsUnder(cache, location.commonDir, 'hooks'), ...info]
  return readFiles(source, names, (name) => folderFor(location, name))
}
