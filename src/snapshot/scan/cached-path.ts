import { lstatSync, readdirSync, type Stats } from 'node:fs'
import { isPlaceholder } from '../../process/placeholder.ts'
import { isNotFound } from '../errors.ts'
import type { FolderItem } from '../git/folders.ts'
import { typeOf } from '../git/modes.ts'
import { childOf } from '../paths.ts'
import type { IgnoreRules } from './ignore-rules.ts'
import { stampOf } from './path-state.ts'
import type { Worktree } from './worktree.ts'

const STICKY = 0o1000
const NO_THROW = { throwIfNoEntry: false } as const

/** What the last pass saw at a path. A `mode` of 0 means that the path did not exist. */
export class CachedPath implements FolderItem {
  readonly name: string
  /** What its absolute path has before `name`. The paths of a folder share that string. */
  readonly #prefix: string
  readonly parent: CachedPath | undefined
  mode = 0
  size = 0
  ino = 0
  mtimeMs = 0
  ctimeMs = 0
  /** Whether any later write is sure to change the `lstat` fields above. If not, the next pass reads the path again. */
  statIsReliable = false
  /** Whether `hash` and `metadata` are up to date. */
  stored = false
  ignored = false
  /** The rules that `ignored` came from. */
  checkedAgainst: IgnoreRules | undefined
  hash: string | undefined
  metadata: string | undefined
  gap: FolderItem['gap']
  folder: CachedFolder | undefined

  /** For an ignored folder that was too large to list: how many entries it had. */
  unlistedEntries = 0

  constructor(name: string, prefix: string, parent?: CachedPath) {
    this.name = name
    this.#prefix = prefix
    this.parent = parent
  }

  get absolute(): string {
    return this.#prefix + this.name
  }

  /** Has the path, and so every folder above it, stored again. */
  markChanged(): void {
    for (let node: CachedPath | undefined = this; node; node = node.parent) node.stored = false
  }
}

export interface CachedFolder {
  children: CachedPath[]
  hasGit: boolean
  hasIgnoreFile: boolean
  metadata?: { listing: string; hash: string }
  rules?: { outer: IgnoreRules; version: string; own: IgnoreRules }
}

/** The sorted names in a folder. If it cannot be read, it gets a gap, and the result is `undefined`. */
export function readNames(node: CachedPath): string[] | undefined {
  node.stored = false
  try {
    return readdirSync(node.absolute).sort()
  } catch (error) {
    if (isNotFound(error)) return []
    node.gap = { reason: 'unreadable', stamp: stampOf(node) }
    node.folder = undefined
    return undefined
  }
}

/** Sets a folder's children, and keeps what is known of those that it had before. */
export function setChildren(worktree: Worktree, node: CachedPath, path: string, names: readonly string[]): void {
  const known = new Map(node.folder?.children.map((child) => [child.name, child]))
  const prefix = `${node.absolute}/`
  const children = [...new Set(names)]
    .filter((name) => known.has(name) || !worktree.isOffLimits(childOf(path, name)))
    .map((name) => known.get(name) ?? new CachedPath(name, prefix, node))
  node.folder = {
    ...node.folder,
    children,
    hasGit: names.includes('.git'),
    hasIgnoreFile: names.includes('.gitignore'),
  }
}

/** The `lstat` fields for a path that its folder lists but `lstat` cannot read, such as one whose name is not UTF-8. */
const UNREADABLE = { mode: 1, size: 0, ino: 0, mtimeMs: 0, ctimeMs: 0 }
const ABSENT = { ...UNREADABLE, mode: 0 }

/** Updates the cached `lstat` fields, and returns whether the path may have changed. `started` is the pass's time. */
export function refreshStat(node: CachedPath, started: number): boolean {
  let stats: Pick<Stats, keyof typeof ABSENT>
  try {
    stats = lstatSync(node.absolute, NO_THROW) ?? (node.name.includes('\uFFFD') ? UNREADABLE : ABSENT)
  } catch (error) {
    stats = isNotFound(error) ? ABSENT : UNREADABLE
  }
  if (stats.mode & STICKY && node.parent && isPlaceholder(node.absolute, stats)) stats = ABSENT
  const { mode, size, ino, mtimeMs, ctimeMs } = stats
  const sameTimes = ctimeMs === node.ctimeMs && mtimeMs === node.mtimeMs
  if (node.statIsReliable && sameTimes && size === node.size && ino === node.ino && mode === node.mode) return false
  if (typeOf(mode) !== typeOf(node.mode)) node.checkedAgainst = undefined
  node.mode = mode
  node.size = size
  node.ino = ino
  node.mtimeMs = mtimeMs
  node.ctimeMs = ctimeMs
  // A second write within one tick of the file system's clock leaves the times unchanged, so recent times cannot be
  // trusted. Some file systems count in whole seconds, or in steps of two.
  node.statIsReliable = started - ctimeMs > (ctimeMs % 1000 === 0 ? 2_100 : 25)
  return true
}
