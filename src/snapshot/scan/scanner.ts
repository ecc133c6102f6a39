import { join } from 'node:path'
import { codeOf } from '../errors.ts'
import { readTextOrEmpty } from '../files.ts'
import { checkoutAround, checkoutAt } from '../git/checkout.ts'
import { type FolderItem, listingOf, type Snapshot, writeMetadata } from '../git/folders.ts'
import { FOLDER, typeOf } from '../git/modes.ts'
import { type TreeEntry, writeTree } from '../git/trees.ts'
import { ancestorsOf, childOf } from '../paths.ts'
import type { IgnoredOptions } from '../port.ts'
import { ScanBudget } from './budget.ts'
import type { CachedFolder } from './cached-path.ts'
import { CachedPath, readNames, refreshStat, setChildren } from './cached-path.ts'
import { IgnoreRules, rulesAbove, rulesVersionOf } from './ignore-rules.ts'
import type { PassFindings } from './ignored-scan.ts'
import { IgnoredScan } from './ignored-scan.ts'
import { stampOf } from './path-state.ts'
import type { Worktree } from './worktree.ts'

/** A worktree that was over the limits is not walked again for this long. */
const OVER_LIMIT_RETRY_MS = 5 * 60_000

/** A snapshot records only that a `.git` exists, so that creating or deleting a repository is reported. */
const DOT_GIT: FolderItem = { name: '.git', mode: 0, gap: { reason: 'ignored', stamp: '' } }

interface Pass {
  started: number
  budget: ScanBudget
  /** If set, only these paths are checked, and all other cached paths are assumed to be unchanged. */
  only: ReadonlySet<string> | undefined
  /** The outermost ignored paths, which are visited after all others. */
  ignored: CachedPath[]
  findings: PassFindings
}

/** Takes snapshots. It remembers each path's `lstat`, and reads only what has changed. */
export class Scanner {
  /** What the last full pass found besides content. */
  findings: PassFindings = { repositories: [], unwatched: [] }
  readonly #worktree: Worktree
  readonly #ignoredScan: IgnoredScan
  #root: CachedPath | undefined
  #outerRules = { version: '', rules: IgnoreRules.none }
  #overLimit: { error: unknown; until: number } | undefined

  constructor(worktree: Worktree, ignored: Required<IgnoredOptions>) {
    this.#worktree = worktree
    this.#ignoredScan = new IgnoredScan(worktree, ignored)
  }

  get hasCache(): boolean {
    return this.#root !== undefined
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

  /** Calls `visit` for each file and link of the last snapshot. */
  forEachFile(
    visit: (absolute: string, hash: string, ignored: boolean) => void,
    node = this.#root,
    ignored = false,
  ): void {
    for (const child of node?.folder?.children ?? []) {
      if (child.folder) this.forEachFile(visit, child, ignored || child.ignored)
      else if (child.hash) visit(child.absolute, child.hash, ignored || child.ignored)
    }
  }

  /** Finds what has changed, without storing any content, so that a worktree over the limits is refused cheaply. */
  #walk(root: CachedPath, touched: readonly string[] | undefined): void {
    this.#worktree.assertPresent()
    const only = touched && new Set(touched.flatMap((path) => [...ancestorsOf(path), path]))
    const findings: PassFindings = { repositories: [], unwatched: [] }
    const pass: Pass = { started: Date.now(), budget: new ScanBudget(this.#worktree), only, ignored: [], findings }
    const outerRules = only ? undefined : rulesAbove(this.#worktree.path)
    if (outerRules && outerRules.version !== this.#outerRules.version)
      this.#outerRules = { version: outerRules.version, rules: outerRules.build() }
    try {
      this.#visitFolder(root, '', this.#outerRules.rules, refreshStat(root, pass.started), pass)
    } catch (error) {
      if (codeOf(error) === 'too-many-files') this.#overLimit = { error, until: Date.now() + OVER_LIMIT_RETRY_MS }
      throw error
    }
    if (only) return
    this.#ignoredScan.run(pass.ignored, pass.started, findings)
    this.findings = findings
  }

  #visitFolder(node: CachedPath, path: string, outer: IgnoreRules, changed: boolean, pass: Pass): void {
    const names = changed || !node.folder ? readNames(node) : undefined
    if (names) setChildren(this.#worktree, node, path, names)
    const { folder } = node
    if (!folder) return void pass.findings.unwatched.push(path)
    if (folder.hasGit) pass.findings.repositories.push(path)
    const rules = rulesIn(node, folder, outer)
    pass.budget.spend(folder.children.length, 0)
    for (const child of folder.children) {
      if (pass.only && child.checkedAgainst === rules && !pass.only.has(childOf(path, child.name))) continue
      let changed = refreshStat(child, pass.started)
      const isFolder = typeOf(child.mode) === FOLDER
      if (child.checkedAgainst !== rules) {
        const ignored = rules.ignores(child.name, isFolder)
        // A path with no verdict yet may have been inside an ignored folder, and have a gap from there.
        changed ||= ignored !== child.ignored || !child.checkedAgainst
        child.ignored = ignored
        child.checkedAgainst = rules
      }
      if (changed) {
        child.stored = false
        child.gap = undefined
        if (!isFolder) child.folder = undefined
      }
      if (child.ignored && pass.only) leaveForFullPass(child)
      else if (child.ignored) pass.ignored.push(child)
      else if (isFolder) this.#visitFolder(child, childOf(path, child.name), rules, changed, pass)
      else pass.budget.spend(0, child.size)
      if (!child.stored) node.stored = false
    }
  }

  #store(node: CachedPath): void {
    const { objects } = this.#worktree
    node.stored = true
    node.hash = undefined
    node.metadata = undefined
    if (node.folder) {
      for (const child of node.folder.children) if (!child.stored) this.#store(child)
      const items = node.folder.children.filter((child) => child.hash ?? child.metadata ?? child.gap)
      const files = items.filter((item): item is CachedPath & TreeEntry => item.hash !== undefined && !item.ignored)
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

/** A partial pass is only for the tree, which has no ignored paths. So it reads none, and has the next full pass do so. */
function leaveForFullPass(node: CachedPath): void {
  if (node.stored) return
  node.gap = { reason: 'ignored', stamp: stampOf(node) }
  node.folder = undefined
  node.statIsReliable = false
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
