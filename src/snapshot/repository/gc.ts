import { mkdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { codeOf } from '../errors.ts'
import { namesIn, readTextOrEmpty, statOf } from '../files.ts'
import { runGit, SLOW_GIT_MS } from '../git/command.ts'
import { isFolder } from '../git/modes.ts'
import { isHash } from '../git/objects.ts'
import { readTree, type TreeEntry } from '../git/trees.ts'
import type { DiskUse } from '../port.ts'
import { saveForBackups } from './backups.ts'
import { isLeftOver, ownedName } from './claims.ts'
import type { Repository } from './repository.ts'

const RECURSIVE = { recursive: true, force: true } as const

/**
 * Packs the objects that refs keep, and deletes the rest. Most of the packing runs under a shared claim, beside other
 * work. Only the last step, which packs what was pinned meanwhile and then deletes, needs an exclusive claim.
 * `collectMore` runs at the end of that step, for what the store keeps outside `objects`.
 */
export function collectGarbage(repository: Repository, collectMore: (repository: Repository) => void): DiskUse {
  const { path, objects } = repository
  const before = sizeOf(path)
  const staging = join(path, 'packing', ownedName(repository.threadId))
  const packed = new Set<string>()
  try {
    repository.use(() => packPinned(repository, packed, staging))
    repository.use(() => {
      packPinned(repository, packed, staging)
      saveForBackups(path, [join(path, 'objects'), join(path, 'git-objects')])
      replaceObjects(join(path, 'objects'), staging)
      for (const { ref, hash } of repository.pins()) {
        if (!packed.has(hash)) rmSync(ref, RECURSIVE)
        else if (readTextOrEmpty(ref) !== `${hash}\n`) objects.writeFile(ref, `${hash}\n`)
      }
      if (objects.isDamaged) objects.clearDamage()
      objects.begin()
      collectMore(repository)
      removeFrom(join(path, 'drafts'), () => true)
      removeFrom(join(path, 'packing'), isLeftOver)
    }, 'prune')
  } finally {
    rmSync(staging, RECURSIVE)
  }
  return { before, after: sizeOf(path) }
}

/**
 * Packs the pinned objects that are not yet in `packed`. It walks the trees itself because git's walk stops at a
 * missing object, and a damaged store must still be able to shrink.
 */
function packPinned(repository: Repository, packed: Set<string>, staging: string): void {
  const { objects, path } = repository
  const lines: string[] = []
  const visit = (hash: string, name: string, isTree: boolean): void => {
    if (packed.has(hash) || !objects.has(hash)) return
    const entries = isTree ? readTreeIfPresent(repository, hash) : []
    if (!entries) return
    packed.add(hash)
    // The name helps git to find versions of the same file.
    lines.push(`${hash} ${name.replace(/\s/g, '_')}\n`)
    for (const entry of entries) visit(entry.hash, entry.name, isFolder(entry))
  }
  const tips = [...new Set(repository.pins().map(({ hash }) => hash))].filter(
    (tip) => isHash(tip) && !packed.has(tip) && objects.has(tip),
  )
  if (tips.length === 0) return
  const types = runGit(['--git-dir', path, 'cat-file', '--batch-check'], { input: `${tips.join('\n')}\n` })
  for (const [hash = '', type] of types.split('\n').map((line) => line.split(' '))) {
    if (type === 'tree' || type === 'blob') visit(hash, '', type === 'tree')
  }
  if (lines.length === 0) return
  mkdirSync(staging, { recursive: true, mode: 0o700 })
  runGit(['--git-dir', path, 'pack-objects', '-q', '--delta-base-offset', join(staging, 'pack')], {
    input: lines.join(''),
    timeout: SLOW_GIT_MS,
  })
}

function readTreeIfPresent({ objects }: Repository, tree: string): TreeEntry[] | undefined {
  try {
    return readTree(objects, tree)
  } catch (error) {
    if (codeOf(error) === 'snapshot-missing') return undefined
    throw error
  }
}

/**
 * Swaps in the new packs. They arrive before the old ones go, and an index never exists without its pack, so a crash at
 * any point leaves every pinned object readable.
 */
function replaceObjects(objects: string, staging: string): void {
  const packs = join(objects, 'pack')
  const fresh = namesIn(staging).sort().reverse()
  for (const name of fresh) renameSync(join(staging, name), join(packs, name))
  removeFrom(packs, (name) => name.endsWith('.idx') && !fresh.includes(name))
  removeFrom(packs, (name) => !fresh.includes(name))
  removeFrom(objects, (name) => name !== 'pack')
}

function removeFrom(folder: string, test: (name: string) => boolean): void {
  for (const name of namesIn(folder).filter(test)) rmSync(join(folder, name), RECURSIVE)
}

function sizeOf(path: string): number {
  const stats = statOf(path)
  if (!stats?.isDirectory()) return stats?.size ?? 0
  return namesIn(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0)
}
