import { lstatSync, readdirSync, type Stats } from 'node:fs'
import { join } from 'node:path'
import { codeOf, isAbsence } from '../errors.ts'
import { textOf } from '../files.ts'
import { checkoutAround, checkoutAt } from '../git/checkout.ts'
import { type Item, listingOf, type Snapshot, writeShape } from '../git/folders.ts'
import { FOLDER, typeOf } from '../git/modes.ts'
import { type TreeEntry, writeTree } from '../git/trees.ts'
import { ancestorsOf, childOf } from '../paths.ts'
import { Budget } from './budget.ts'
import { Rules, rulesAbove, versionOf } from './ignore-rules.ts'
import { stampOf } from './path-state.ts'
import type { Worktree } from './worktree.ts'

const QUIETLY = { throwIfNoEntry: false } as const
/** A worktree that was over the limits is not walked again for this long. */
const REFUSAL_MS = 5 * 60_000

/** Only that it is there is noted, so that making or deleting a repository is reported. */
const DOT_GIT: Item = { name: '.git', mode: 0, gap: { reason: 'ignored', stamp: '' } }

/** What the last pass saw at a path. A `mode` of 0 means nothing. */
class Node implements Item {
  readonly name: string
  readonly absolute: string
  mode = 0
  size = 0
  ino = 0
  mtimeMs = 0
  ctimeMs = 0
  /** Whether any later change is sure to show in the numbers above. */
  settled = false
  /** Whether `hash` and `shape` are up to date. */
  stored = false
  ignored = false
  /** The rules that `ignored` came from. */
  judged: Rules | undefined
  hash: string | undefined
  shape: string | undefined
  gap: Item['gap']
  folder: Folder | undefined

  constructor(name: string, absolute: string) {
    this.name = name
    this.absolute = absolute
  }
}

interface Folder {
  children: Node[]
  hasGit: boolean
  hasIgnoreFile: boolean
  shape?: { listing: string; hash: string }
  rules?: { outer: Rules; version: string; own: Rules }
}

interface Pass {
  started: number
  budget: Budget
  /** If given, other known paths are taken to be as they were. */
  only: ReadonlySet<string> | undefined
}

/** Takes snapshots. It remembers each path's `lstat`, and reads only what has changed. */
export class Scanner {
  readonly #worktree: Worktree
  #root: Node | undefined
  #above = { version: '', rules: Rules.none }
  #refusal: { error: unknown; until: number } | undefined

  constructor(worktree: Worktree) {
    this.#worktree = worktree
  }

  forget(): void {
    this.#root = undefined
  }

  /** With `touched`, looks at those paths alone, unless there has been no pass yet. */
  snapshot(touched?: readonly string[]): Snapshot & { tree: string } {
    if (this.#refusal && Date.now() < this.#refusal.until) throw this.#refusal.error
    const { objects, path } = this.#worktree
    const known = this.#root
    // Pruning removes a tree before, or with, what is in it.
    const intact = known?.hash && known.shape && objects.has(known.hash) && objects.has(known.shape)
    const root = intact ? known : new Node('', path)
    if (!intact || touched?.length !== 0) {
      this.#root = undefined
      this.#walk(root, intact && touched ? touched : undefined)
      const checkout = intact ? undefined : checkoutAround(path)
      if (checkout) objects.borrowFrom(join(checkout.commonDir, 'objects'))
      if (!root.stored) this.#store(root)
      this.#root = root
    }
    root.hash ??= writeTree(objects, [])
    if (!root.shape) throw new Error(`${path} cannot be read`)
    return { tree: root.hash, shape: root.shape }
  }

  /** Nothing is read until the whole worktree is known to be within the limits. */
  #walk(root: Node, touched: readonly string[] | undefined): void {
    this.#worktree.assertPresent()
    const only = touched && new Set(touched.flatMap((path) => [...ancestorsOf(path), path]))
    const pass = { started: Date.now(), budget: new Budget(this.#worktree), only }
    const above = only ? undefined : rulesAbove(this.#worktree.path)
    if (above && above.version !== this.#above.version) this.#above = { version: above.version, rules: above.build() }
    try {
      this.#visitFolder(root, '', this.#above.rules, refresh(root, pass), pass)
    } catch (error) {
      if (codeOf(error) === 'too-many-files') this.#refusal = { error, until: Date.now() + REFUSAL_MS }
      throw error
    }
  }

  #visitFolder(node: Node, path: string, outer: Rules, changed: boolean, pass: Pass): void {
    if (changed || !node.folder) this.#list(node, path)
    const { folder } = node
    if (!folder) return
    const rules = rulesIn(node, folder, outer)
    pass.budget.spend(folder.children.length, 0)
    for (const child of folder.children) {
      if (pass.only && child.judged === rules && !pass.only.has(childOf(path, child.name))) continue
      let changed = refresh(child, pass)
      const isFolder = typeOf(child.mode) === FOLDER
      if (child.judged !== rules) {
        const ignored = rules.ignores(child.name, isFolder)
        changed ||= ignored !== child.ignored
        child.ignored = ignored
        child.judged = rules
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

  #list(node: Node, path: string): void {
    node.stored = false
    let names: string[] = []
    try {
      names = readdirSync(node.absolute).sort()
    } catch (error) {
      if (!isAbsence(error)) {
        node.gap = { reason: 'unreadable', stamp: stampOf(node) }
        node.folder = undefined
        return
      }
    }
    const known = new Map(node.folder?.children.map((child) => [child.name, child]))
    const children = [...new Set(names)]
      .filter((name) => known.has(name) || !this.#worktree.isOffLimits(childOf(path, name)))
      .map((name) => known.get(name) ?? new Node(name, `${node.absolute}/${name}`))
    const [hasGit, hasIgnoreFile] = [names.includes('.git'), names.includes('.gitignore')]
    node.folder = { ...node.folder, children, hasGit, hasIgnoreFile }
  }

  #store(node: Node): void {
    const { objects } = this.#worktree
    node.stored = true
    node.hash = undefined
    node.shape = undefined
    if (node.folder) {
      for (const child of node.folder.children) if (!child.stored) this.#store(child)
      const items = node.folder.children.filter((child) => child.hash ?? child.shape ?? child.gap)
      const files = items.filter((item): item is Node & TreeEntry => item.hash !== undefined)
      if (files.length > 0) node.hash = writeTree(objects, files)
      const listing = listingOf(node.folder.hasGit ? [...items, DOT_GIT] : items)
      if (node.folder.shape?.listing !== listing)
        node.folder.shape = { listing, hash: writeShape(objects, listing, items) }
      node.shape = node.folder.shape.hash
    } else if (node.mode !== 0 && !node.gap) {
      const content = this.#worktree.hash(node.absolute, node)
      if (typeof content === 'string') node.hash = content
      else if (content) node.gap = { reason: content.reason, stamp: stampOf(node) }
    }
  }
}

/** Stands for a path that is listed but cannot be looked at, such as one whose name is not UTF-8. */
const UNREADABLE = { mode: 1, size: 0, ino: 0, mtimeMs: 0, ctimeMs: 0 }
const NOTHING = { ...UNREADABLE, mode: 0 }

/** Says whether the path may have changed. */
function refresh(node: Node, { started }: Pass): boolean {
  let stats: Pick<Stats, keyof typeof NOTHING>
  try {
    stats = lstatSync(node.absolute, QUIETLY) ?? (node.name.includes('\uFFFD') ? UNREADABLE : NOTHING)
  } catch (error) {
    stats = isAbsence(error) ? NOTHING : UNREADABLE
  }
  const { mode, size, ino, mtimeMs, ctimeMs } = stats
  const sameTimes = ctimeMs === node.ctimeMs && mtimeMs === node.mtimeMs
  if (node.settled && sameTimes && size === node.size && ino === node.ino && mode === node.mode) return false
  if (typeOf(mode) !== typeOf(node.mode)) node.judged = undefined
  node.mode = mode
  node.size = size
  node.ino = ino
  node.mtimeMs = mtimeMs
  node.ctimeMs = ctimeMs
  // A second write within one tick of the file system's clock leaves the same times. Some count whole seconds.
  node.settled = started - ctimeMs > (ctimeMs % 1000 === 0 ? 2_100 : 25)
  return true
}

/** The same object for as long as nothing that it depends on changes. */
function rulesIn({ name, absolute }: Node, folder: Folder, outer: Rules): Rules {
  const checkout = folder.hasGit ? checkoutAt(absolute) : undefined
  const text = folder.hasIgnoreFile ? textOf(`${absolute}/.gitignore`) : ''
  const version = checkout ? `${versionOf(checkout)}\0${text}` : text
  if (folder.rules?.outer !== outer || folder.rules.version !== version) {
    const inherited = checkout ? Rules.of(checkout) : name ? outer.enter(name) : outer
    folder.rules = { outer, version, own: inherited.with(text) }
  }
  return folder.rules.own
}
