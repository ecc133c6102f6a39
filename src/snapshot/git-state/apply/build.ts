// Writes a whole git folder from a stored state.
import { rmSync } from 'node:fs'
import { statOf } from '../../files.ts'
import type { Repository } from '../../repository/repository.ts'
import { formatPackedRefs, isObjectId } from '../formats/refs.ts'
import { unlessGitFails } from '../objects/history.ts'
import { missingObjects } from '../objects/missing.ts'
import { allObjectFiles } from '../objects/object-files.ts'
import { Pool } from '../objects/pool.ts'
import { isSharedFile } from '../read/location.ts'
import { storedBlobs } from '../state/blobs.ts'
import { rootsOf } from '../state/roots.ts'
import { type GitState, isLinked, stashCommitOf } from '../state/state.ts'
import { indexBytesOf, stashLogOf } from './content.ts'
import { GitFolder } from './git-folder.ts'
import { addObjects } from './objects.ts'

/** `folder` is new and empty, and nobody else looks at it yet. */
export function buildGitFolder(repository: Repository, folder: GitFolder, state: GitState): void {
  const blobs = storedBlobs(repository)
  const isOwn = (name: string): boolean => !isLinked(state) || !isSharedFile(name)
  for (const [name, file] of Object.entries({ ...state.surroundings?.files, ...state.settings, ...state.operation })) {
    if (isOwn(name)) folder.create(name, blobs.get(file.hash), file.mode)
  }
  if (state.head) folder.create('HEAD', Buffer.from(`${state.head}\n`))
  if (state.index.chunks.length > 0) folder.create('index', indexBytesOf(blobs, state))
  for (const [path, inner] of Object.entries(state.surroundings?.inner ?? {})) {
    buildGitFolder(repository, new GitFolder(folder.makeFolder(path), folder.ownership), inner)
  }
  if (isLinked(state)) return
  for (const name of ['objects/info', 'objects/pack', 'refs/heads', 'refs/tags']) folder.makeFolder(name)
  writeRefs(folder, state)
  if (state.shallow.length > 0) folder.create('shallow', Buffer.from(`${state.shallow.join('\n')}\n`))
  const linked = Object.values(state.surroundings?.inner ?? {}).filter(isLinked)
  const roots = [state, ...linked].flatMap((each) => rootsOf(blobs, each))
  writeObjects(new Pool(repository, state.format), folder, state, roots)
}

function writeRefs(folder: GitFolder, state: GitState): void {
  const refs = Object.entries({ ...state.refs, ...state.surroundings?.refs })
  const top = state.stash.at(-1)
  if (top) {
    folder.create('refs/stash', Buffer.from(`${stashCommitOf(top)}\n`))
    if (!folder.isBlocked('logs/refs/stash')) folder.create('logs/refs/stash', stashLogOf(state))
  }
  const direct = refs.filter(([, value]) => isObjectId(value))
  if (direct.length > 0) folder.create('packed-refs', formatPackedRefs(direct))
  for (const [name, value] of refs) if (!isObjectId(value)) folder.create(name, Buffer.from(`${value}\n`))
}

/** The packs that the repository had are linked, which takes no time or space. Whatever else it needs is added. */
function writeObjects(pool: Pool, folder: GitFolder, state: GitState, roots: readonly string[]): void {
  const packs = state.surroundings?.packs ?? []
  const link = (file: string): void => {
    if (!statOf(folder.pathOf(`objects/${file}`))) folder.link(`${pool.objectsDir}/${file}`, `objects/${file}`)
  }
  for (const base of packs.flatMap((name) => /^([^/]*)\.pack$/.exec(name)?.[1] ?? [])) {
    const files = [`pack/${base}.pack`, `pack/${base}.idx`]
    if (!files.every((file) => statOf(`${pool.objectsDir}/${file}`))) continue
    for (const file of files) link(file)
    if (packs.includes(`${base}.promisor`)) folder.create(`objects/pack/${base}.promisor`, Buffer.alloc(0))
  }
  const wanted = { roots, present: [], shallow: state.shallow }
  const missing = unlessGitFails(() => missingObjects(pool, folder.pathOf('objects'), wanted))
  if (!missing) {
    // The history was already damaged, so there is no telling which objects belong to it.
    for (const file of allObjectFiles(pool.objectsDir)) link(file)
    return
  }
  const staging = new GitFolder(folder.makeFolder('belay-objects'), folder.ownership)
  const isPartial = packs.some((name) => name.endsWith('.promisor'))
  addObjects(pool, folder, staging, missing, isPartial)
  rmSync(staging.root, { recursive: true })
}
