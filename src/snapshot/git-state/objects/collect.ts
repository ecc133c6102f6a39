import { mkdirSync, renameSync, rmSync } from 'node:fs'
import { codeOf } from '../../errors.ts'
import { namesIn, statOf } from '../../files.ts'
import { runGit } from '../../git/command.ts'
import { isHash } from '../../git/objects.ts'
import { readTree } from '../../git/trees.ts'
import type { Repository } from '../../repository/repository.ts'
import { type Blobs, storedBlobs } from '../state/blobs.ts'
import { rootsOf } from '../state/roots.ts'
import type { GitState } from '../state/state.ts'
import { isStateTree, loadState } from '../state/storage.ts'
import { History, idOfLine, unlessGitFails } from './history.ts'
import { allObjectFiles, loosePathOf, objectFilesIn } from './object-files.ts'
import { POOLS_FOLDER, Pool } from './pool.ts'

const RECURSIVE = { recursive: true, force: true } as const

/** Frees the preserved git objects that no pinned state needs. Call it under the store's exclusive claim. */
export function collectGitObjects(repository: Repository): void {
  const folder = `${repository.path}/${POOLS_FOLDER}`
  const formats = namesIn(folder).filter((name) => name === 'sha1' || name === 'sha256')
  if (formats.length === 0) return
  try {
    const states = pinnedStates(repository).flatMap(withInner)
    if (states.length === 0) rmSync(folder, RECURSIVE)
    for (const format of formats) {
      const own = states.filter((state) => state.format === format)
      if (own.length === 0) rmSync(`${folder}/${format}`, RECURSIVE)
      else shrink(new Pool(repository, format), storedBlobs(repository), own)
    }
  } catch (error) {
    // A damaged state does not tell what it needs, so everything stays until its session is released.
    if (codeOf(error) !== 'snapshot-missing') throw error
  }
}

function pinnedStates(repository: Repository): GitState[] {
  const { objects, path } = repository
  objects.flush()
  const pinned = [...new Set(repository.pins().map(({ hash }) => hash))].filter(isHash)
  if (pinned.length === 0) return []
  const types = runGit(['--git-dir', path, 'cat-file', '--batch-check'], { input: `${pinned.join('\n')}\n` })
  const trees: string[] = types.match(/^\w+(?= tree )/gm) ?? []
  return trees.filter((tree) => isStateTree(readTree(objects, tree))).map((tree) => loadState(repository, tree))
}

function withInner(state: GitState): GitState[] {
  const inner = [...Object.values(state.surroundings?.inner ?? {}), state.surroundings?.main ?? []].flat()
  // A linked worktree's folder is stored without the list of shallow commits, which it shares.
  const shared = inner.map((each) =>
    each.shallow.length > 0 || each.settings.config ? each : { ...each, shallow: state.shallow },
  )
  return [state, ...shared.flatMap(withInner)]
}

/**
 * A file that a repository still links to takes no space of its own, so it stays. What is needed of all other files
 * goes into one new pack, and then they are deleted.
 */
function shrink(pool: Pool, blobs: Blobs, states: readonly GitState[]): void {
  const { objectsDir } = pool
  const files = allObjectFiles(objectsDir)
  const isShared = (file: string): boolean => (statOf(`${objectsDir}/${file.replace(/idx$/, 'pack')}`)?.nlink ?? 0) > 1
  const shared = new Set(files.filter(isShared))
  if (shared.size === files.length) return
  const needed = unlessGitFails(() => neededObjects(pool, blobs, states))
  // If a history cannot be walked to its end, any object may be needed.
  if (!needed) return
  const staging = pool.draftPath('packing')
  rmSync(staging, RECURSIVE)
  mkdirSync(`${staging}/pack`, { recursive: true })
  const kept = [...shared].flatMap((file) => (file.endsWith('.pack') ? `--keep-pack=${file.slice(5)}` : []))
  const unshared = needed.filter((line) => !shared.has(loosePathOf(idOfLine(line))))
  pool.git(['pack-objects', '-q', '--non-empty', '--delta-base-offset', ...kept, `${staging}/pack/pack`], unshared, {})
  const fresh = objectFilesIn(staging, 'pack').map((name) => `pack/${name}`)
  for (const file of fresh) renameSync(`${staging}/${file}`, `${objectsDir}/${file}`)
  // In reverse, so that an index goes before its pack.
  for (const file of files.reverse()) if (!shared.has(file) && !fresh.includes(file)) rmSync(`${objectsDir}/${file}`)
  rmSync(staging, RECURSIVE)
}

function neededObjects(pool: Pool, blobs: Blobs, states: readonly GitState[]): string[] {
  // Histories that end at different commits have to be walked apart.
  const groups = new Map<string, { shallow: string[]; roots: Set<string>; chunks: Set<string> }>()
  for (const state of states) {
    const group = groups.get(state.shallow.join()) ?? { shallow: state.shallow, roots: new Set(), chunks: new Set() }
    groups.set(state.shallow.join(), group)
    for (const root of rootsOf(blobs, state, group.chunks)) group.roots.add(root)
    for (const chunk of state.index.chunks) group.chunks.add(chunk)
  }
  const lines = [...groups.values()].flatMap(({ shallow, roots }) =>
    new History(pool, { shallow }).objects([...roots], []),
  )
  return lines.filter((line) => !line.startsWith('?'))
}
