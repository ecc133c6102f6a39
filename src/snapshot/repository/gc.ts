import { mkdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { codeOf } from '../errors.ts'
import { namesIn, statOf, textOf } from '../files.ts'
import { git } from '../git/command.ts'
import { isFolder } from '../git/modes.ts'
import { isHash } from '../git/objects.ts'
import { readTree, type TreeEntry } from '../git/trees.ts'
import type { DiskUse } from '../port.ts'
import { isLeftOver, signature } from './claims.ts'
import type { Repository } from './repository.ts'

const WHOLLY = { recursive: true, force: true } as const

/**
 * Packs what is pinned and deletes the rest. The long part runs beside other work. Only the end, which packs what
 * was pinned meanwhile and deletes, has the repository to itself.
 */
export function collect(repository: Repository): DiskUse {
  const { path, objects } = repository
  const before = sizeOf(path)
  const staging = join(path, 'packing', signature(repository.thread))
  const packed = new Set<string>()
  try {
    repository.use(() => pack(repository, packed, staging))
    repository.use(() => {
      pack(repository, packed, staging)
      replaceObjects(join(path, 'objects'), staging)
      for (const { ref, hash } of repository.pins()) {
        if (!packed.has(hash)) rmSync(ref, WHOLLY)
        else if (textOf(ref) !== `${hash}\n`) objects.writeFile(ref, `${hash}\n`)
      }
      if (objects.suspect) objects.markSound()
      removeFrom(join(path, 'drafts'), () => true)
      removeFrom(join(path, 'packing'), isLeftOver)
    }, 'prune')
  } finally {
    rmSync(staging, WHOLLY)
  }
  return { before, after: sizeOf(path) }
}

/** Unlike git's own walk, this one goes on past a missing object, so that a damaged store can still shrink. */
function pack(repository: Repository, packed: Set<string>, staging: string): void {
  const { objects, path } = repository
  const lines: string[] = []
  const visit = (hash: string, name: string, isTree: boolean): void => {
    if (packed.has(hash) || !objects.has(hash)) return
    const entries = isTree ? entriesOf(repository, hash) : []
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
  const types = git(['--git-dir', path, 'cat-file', '--batch-check'], { input: `${tips.join('\n')}\n` })
  for (const [hash = '', type] of types.split('\n').map((line) => line.split(' '))) {
    if (type === 'tree' || type === 'blob') visit(hash, '', type === 'tree')
  }
  if (lines.length === 0) return
  mkdirSync(staging, { recursive: true, mode: 0o700 })
  git(['--git-dir', path, 'pack-objects', '-q', '--delta-base-offset', join(staging, 'pack')], {
    input: lines.join(''),
  })
}

function entriesOf({ objects }: Repository, tree: string): TreeEntry[] | undefined {
  try {
    return readTree(objects, tree)
  } catch (error) {
    if (codeOf(error) === 'snapshot-missing') return undefined
    throw error
  }
}

/** At every moment, each pinned object is in a pack that has its index. */
function replaceObjects(objects: string, staging: string): void {
  const packs = join(objects, 'pack')
  const fresh = namesIn(staging).sort().reverse()
  for (const name of fresh) renameSync(join(staging, name), join(packs, name))
  removeFrom(packs, (name) => name.endsWith('.idx') && !fresh.includes(name))
  removeFrom(packs, (name) => !fresh.includes(name))
  removeFrom(objects, (name) => name !== 'pack')
}

function removeFrom(folder: string, test: (name: string) => boolean): void {
  for (const name of namesIn(folder).filter(test)) rmSync(join(folder, name), WHOLLY)
}

function sizeOf(path: string): number {
  const stats = statOf(path)
  if (!stats?.isDirectory()) return stats?.size ?? 0
  return namesIn(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0)
}
