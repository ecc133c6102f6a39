import { lstatSync, readdirSync, type Stats } from 'node:fs'
import { join } from 'node:path'
import { codeOf, isNotFound } from '../errors.ts'
import { readTextOrEmpty } from '../files.ts'
import { checkoutAround, checkoutAt } from '../git/checkout.ts'
import { type FolderItem, listingOf, type Snapshot, writeMetadata } from '../git/folders.ts'
import { FOLDER, typeOf } from '../git/modes.ts'
import { type TreeEntry, writeTree } from '../git/trees.ts'
import { ancestorsOf, childOf } from '../paths.ts'
import { ScanBudget } from './budget.ts'
import { IgnoreRules, rulesAbove, rulesVersionOf } from './ignore-rules.ts'
import { stampOf } from './path-state.ts'
import type { Worktree } from './worktree.ts'

const NO_THROW = { throwIfNoEntry: false } as const
/** A worktree that was over the limits is not walked again for this long. */
const OVER_LIMIT_RETRY_MS = 5 * 60_000

/** A snapshot records only that a `.git` exists, so that creating or deleting a repository is reported. */
const DOT_GIT: FolderItem = { name: '.git', mode: 0, gap: { reason: 'ignored', stamp: '' } }

/** What the last pass saw at a path. A `mode` of 0 means that the path did not exist. */
class CachedPath implements FolderItem {
  readonly name: string
  readonly absolute: string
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

  constructor(name: string, absolute: string) {
    this.name = name
    this.absolute = absolute
  }
}

interface CachedFolder {
  children: CachedPath[]
  hasGit: boolean
  hasIgnoreFile: boolean
  metadata?: { listing: string; hash: string }
  rules?: { outer: IgnoreRules; version: string; own: IgnoreRules }
}

interface Pass {
  started: number
  budget: ScanBudget
  /** If set, only these paths are checked, and all other cached paths are assumed to be unchanged. */
  only: ReadonlySet<string> | undefined
}

/** Takes snapshots. It remembers each path's `lstat`, and reads only what has changed. */
export class Scanner {
  readonly #worktree: Worktree
  #root: CachedPath | undefined
  #outerRules = { version: '', rules: IgnoreRules.none }
  #overLimit: { error: unknown; until: number } | undefined

  constructor(worktree: Worktree) {
    this.#worktree = worktree
  }

  clearCache(): void {
    this.#root = undefined
  }

  /** Takes a snapshot. With `touched`, it checks only those paths, unless there is no usable earlier pass. */
  snapshot(touched?: readonly string[]): Snapshot & { tree: string } {
    if (this.#overLimit && Date.now() < this.#overLimit.until) throw this.#overLimit.error
    const { objects, path } = this.#worktree
    const known = this.#root
    // Pruning never removes an object while a tree that holds it stays, so checking the two root trees is enough.
    const intact = known?.hash && known.metadata && objects.has(known.hash) && objects.has(known.metadata)
    const root = intact ? known : new CachedPath('', path)
    if (!intact || touched?.length !== 0) {
      this.#root = undefined
      this.#walk(root, intact && touched ? touched : undefined)
      const checkout = intact ? undefined : checkoutAround(path)
      if (checkout) objects.linkFrom(join(checkout.commonDir, 'objects'))
      if (!root.stored) this.#store(root)
      this.#root = root
    }
    root.hash ??= writeTree(objects, [])
    if (!root.metadata) throw new Error(`${path} cannot be read`)
    return { tree: root.hash, metadata: root.metadata }
  }

  /** Finds what has changed, without storing any content, so that a worktree over the limits is refused cheaply. */
  #walk(root: CachedPath, touched: readonly string[] | undefined): void {
    this.#worktree.assertPresent()
    const only = touched && new Set(touched.flatMap((path) => [...ancestorsOf(path), path]))
    const pass = { started: Date.now(), budget: new ScanBudget(this.#worktree), only }
    const outerRules = only ? undefined : rulesAbove(this.#worktree.path)
    if (outerRules && outerRules.version !== this.#outerRules.version)
      this.#outerRules = { version: outerRules.version, rules: outerRules.build() }
    try {
      this.#visitFolder(root, '', this.#outerRules.rules, refreshStat(root, pass), pass)
    } catch (error) {
      if (codeOf(error) === 'too-many-files') this.#overLimit = { error, until: Date.now() + OVER_LIMIT_RETRY_MS }
      throw error
    }
  }

  #visitFolder(node: CachedPath, path: string, outer: IgnoreRules, changed: boolean, pass: Pass): void {
    if (changed || !node.folder) this.#list(node, path)
    const { folder } = node
    if (!folder) return
    const rules = rulesIn(node, folder, outer)
    pass.budget.spend(folder.children.length, 0)
    for (const child of folder.children) {
      if (pass.only && child.checkedAgainst === rules && !pass.only.has(childOf(path, child.name))) continue
      let changed = refreshStat(child, pass)
      const isFolder = typeOf(child.mode) === FOLDER
      if (child.checkedAgainst !== rules) {
        const ignored = rules.ignores(child.name, isFolder)
        changed ||= ignored !== child.ignored
        child.ignored = ignored
        child.checkedAgainst = rules
      }
      if (changed) {
        child.stored = false
        child.gap = child.ignored ? { reason: 'ignored', stamp: stampOf(child) } : undefined
        if (child.ignored || !isFolder) child.folder = undefined
      }
      if (!child.ignored) {
        if (isFolder) this.#visitFolder(child, childOf(path, child.name), rules, changed, pass)
        else pass.budget.spend(0, child.size)
      }
      if (!child.stored) node.stored = false
    }
  }

  #list(node: CachedPath, path: string): void {
    node.stored = false
    let names: string[] = []
    try {
      names = readdirSync(node.absolute).sort()
    } catch (error) {
      if (!isNotFound(error)) {
        node.gap = { reason: 'unreadable', stamp: stampOf(node) }
        node.folder = undefined
        return
      }
    }
    const known = new Map(node.folder?.children.map((child) => [child.name, child]))
    const children = [...new Set(names)]
      .filter((name) => known.has(name) || !this.#worktree.isOffLimits(childOf(path, name)))
      .map((name) => known.get(name) ?? new CachedPath(name, `${node.absolute}/${name}`))
    const [hasGit, hasIgnoreFile] = [names.includes('.git'), names.includes('.gitignore')]
    node.folder = { ...node.folder, children, hasGit, hasIgnoreFile }
  }

  #store(node: CachedPath): void {
    const { objects } = this.#worktree
    node.stored = true
    node.hash = undefined
    node.metadata = undefined
    if (node.folder) {
      for (const child of node.folder.children) if (!child.stored) this.#store(child)
      const items = node.folder.children.filter((child) => child.hash ?? child.metadata ?? child.gap)
      const files = items.filter((item): item is CachedPath & TreeEntry => item.hash !== undefined)
      if (files.length > 0) node.hash = writeTree(objects, files)
      const listing = listingOf(node.folder.hasGit ? [...items, DOT_GIT] : items)
      if (node.folder.metadata?.listing !== listing)
        node.folder.metadata = { listing, hash: writeMetadata(objects, listing, items) }
      node.metadata = node.folder.metadata.hash
    } else if (node.mode !== 0 && !node.gap) {
      const content = this.#worktree.hash(node.absolute, node)
      if (typeof content === 'string') node.hash = content
      else if (content) node.gap = { reason: content.reason, stamp: stampOf(node) }
    }
  }
}

/** The `lstat` fields for a path that its folder lists but `lstat` cannot read, such as one whose name is not UTF-8. */
const UNREADABLE = { mode: 1, size: 0, ino: 0, mtimeMs: 0, ctimeMs: 0 }
const ABSENT = { ...UNREADABLE, mode: 0 }

/** Updates the cached `lstat` fields, and returns whether the path may have changed. */
function refreshStat(node: CachedPath, { started }: Pass): boolean {
  let stats: Pick<Stats, keyof typeof ABSENT>
  try {
    stats = lstatSync(node.absolute, NO_THROW) ?? (node.name.includes('\uFFFD') ? UNREADABLE : ABSENT)
  } catch (error) {
    stats = isNotFound(error) ? ABSENT : UNREADABLE
  }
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

/** A folder's ignore rules. The same object is returned until they change, so that callers can compare by identity. */
function rulesIn({ name, absolute }: CachedPath, folder: CachedFolder, outer: IgnoreRules): IgnoreRules {
  const checkout = folder.hasGit ? checkoutAt(absolute) : undefined
  const text = folder.hasIgnoreFile ? readTextOrEmpty(`${absolute}/.gitignore`) : ''
  const version = checkout ? `${rulesVersionOf(checkout)}\0${text}` : text
  if (folder.rules?.outer !== outer || folder.rules.version !== version) {
    const inherited = checkout ? IgnoreRules.of(checkout) : name ? outer.enter(name) : outer
    folder.rules = { outer, version, own: inherited.with(text) }
  }
  return folder.rules.own
}
