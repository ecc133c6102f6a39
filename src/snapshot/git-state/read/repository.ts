// Reads a whole repository: its meaning, and the surroundings that it needs to come back after it is deleted.
import { statOf } from '../../files.ts'
import type { ObjectFormat, Refs } from '../formats/refs.ts'
import { isOperationFile, OPERATION_FOLDERS } from '../state/operation.ts'
import type { Files, GitState, Surroundings } from '../state/state.ts'
import type { Location } from './location.ts'
import { INFO_FILES, lacksFolder, readCheckout, readMeaning } from './meaning.ts'
import { pathsUnder, readFile, type Source } from './source.ts'

/** The most that is kept of one repository's other files, such as reflogs and what other tools put in `.git`. */
const MAX_OTHER_BYTES = 64 * 2 ** 20
const MAX_OTHER_FILES = 20_000

const READ_ELSEWHERE = /^(HEAD|index|sharedindex\..*|packed-refs|shallow|config|hooks|objects|refs|modules|worktrees)$/
/** These last only while a process runs. */
const TEMPORARY = /^(gc\.pid|fsmonitor--.*|belay-.*)$/
/** The content stores of Git LFS and git-annex, which are usually far over the limits. */
const LARGE_FOLDERS: readonly string[] = ['lfs', 'annex']

export function readRepository(source: Source, location: Location): GitState {
  const isHalfDeleted = !location.pointer && lacksFolder(source, location.commonDir)
  const { state, otherRefs } = readMeaning(source, location, isHalfDeleted)
  const surroundings = readSurroundings(source, location, state, otherRefs)
  if (isHalfDeleted) surroundings.isHalfDeleted = true
  if (location.commonDir !== location.gitDir) {
    const logs = pathsUnder(source.cache, location.commonDir, 'logs/refs/remotes', false)
    addFiles(source, location.commonDir, logs, surroundings.files)
  }
  return { ...state, surroundings }
}

function readSurroundings(source: Source, location: Location, state: GitState, refs: Refs): Surroundings {
  const { cache } = source
  const { gitDir, pointer } = location
  const { folder, names } = cache.tolerateRewrites(gitDir, () => {
    const { mode = 0o755, uid = 0, gid = 0, ino, birthtimeMs } = cache.watch(gitDir) ?? {}
    return { folder: { mode: mode & 0o7777, uid, gid, identity: `${ino} ${birthtimeMs}` }, names: cache.list(gitDir) }
  })
  const files: Files = {}
  const omitted: string[] = []
  const budget = { bytes: MAX_OTHER_BYTES, files: MAX_OTHER_FILES }
  for (const { name, isFolder } of names) {
    if (READ_ELSEWHERE.test(name) || TEMPORARY.test(name) || isOperationFile(name) || OPERATION_FOLDERS.includes(name))
      continue
    try {
      if (LARGE_FOLDERS.includes(name) && cache.list(`${gitDir}/${name}/objects`).length > 0)
        throw new Error('too large')
      const paths = (isFolder ? pathsUnder(cache, gitDir, name, false) : [name]).filter(
        (path) => !path.endsWith('.lock') && path !== 'logs/refs/stash' && !isReadAsSetting(path, state),
      )
      const bytes = paths.reduce((sum, path) => sum + (statOf(`${gitDir}/${path}`)?.size ?? 0), 0)
      if (bytes > budget.bytes || paths.length > budget.files) throw new Error('too large')
      budget.bytes -= bytes
      budget.files -= paths.length
      addFiles(source, gitDir, paths, files)
    } catch {
      omitted.push(name)
    }
  }
  addFiles(source, gitDir, ['objects/info/alternates'], files)
  const packs = cache
    .list(`${gitDir}/objects/pack`)
    .flatMap(({ name }) => (/\.(pack|promisor)$/.test(name) ? name : []))
  const inner = readInner(source, gitDir, state.format, omitted)
  const fetchedAt = cache.watch(`${gitDir}/FETCH_HEAD`)?.mtimeMs ?? 0
  return { refs, files, inner, packs, omitted, fetchedAt, folder, pointer }
}

function isReadAsSetting(path: string, state: GitState): boolean {
  return (path === 'config.worktree' || INFO_FILES.includes(path)) && state.settings[path] !== undefined
}

function addFiles(source: Source, folder: string, paths: readonly string[], files: Files): void {
  for (const path of paths) {
    // Deeper files are mostly the reflogs of refs, which change together with a ref that is watched.
    const file = readFile(source, `${folder}/${path}`, path === 'logs/HEAD' || !path.includes('/'))
    if (file) files[path] = file
  }
}

/** The git folders of submodules and linked worktrees, which are deleted together with the one that holds them. */
function readInner(source: Source, gitDir: string, format: ObjectFormat, omitted: string[]): Record<string, GitState> {
  const inner: Record<string, GitState> = {}
  const visit = (path: string): void => {
    const folder = `${gitDir}/${path}`
    try {
      const names = source.cache.list(folder)
      if (!names.some(({ name, isFolder }) => name === 'HEAD' && !isFolder)) {
        for (const { name, isFolder } of names) if (isFolder) visit(`${path}/${name}`)
      } else if (path.startsWith('modules/')) {
        inner[path] = readRepository(source, { gitDir: folder, commonDir: folder })
      } else {
        const location = { gitDir: folder, commonDir: gitDir }
        const state = readCheckout(source, location, format)
        inner[path] = { ...state, surroundings: readSurroundings(source, location, state, {}) }
      }
    } catch {
      omitted.push(path)
    }
  }
  visit('modules')
  visit('worktrees')
  return inner
}
