import ignore, { type Ignore } from 'ignore'
import type { CoverageGap } from '../git/folders.ts'
import { isFolder } from '../git/modes.ts'
import type { IgnoredOptions } from '../port.ts'
import type { CachedPath } from './cached-path.ts'
import { readNames, refreshStat, setChildren } from './cached-path.ts'
import { stampOf } from './path-state.ts'
import type { Worktree } from './worktree.ts'

/** Folders that a tool makes again from a lock file or from source. So does any folder that has a `CACHEDIR.TAG`. */
const REBUILT = [
  ...['node_modules/', 'bower_components/', '.pnpm-store/', '**/.yarn/cache/', '.venv/', 'venv/', '.tox/', 'Pods/'],
  ...['target/', '.gradle/', '.next/', '.nuxt/', '.svelte-kit/', '.turbo/', '.parcel-cache/', '.cache/'],
  ...['__pycache__/', '.mypy_cache/', '.pytest_cache/', '.ruff_cache/'],
]

/** What one pass found besides content. Paths are relative to the worktree. */
export interface PassFindings {
  /** The folders that hold a `.git`. */
  repositories: string[]
  /** The folders whose contents were not read. */
  unwatched: string[]
}

/** Decides which ignored paths a snapshot covers, and brings those up to date in the scanner's cache. */
export class IgnoredScan {
  readonly #worktree: Worktree
  readonly #skipped: Ignore
  readonly #covered: Ignore
  #filesLeft = 0
  #bytesLeft = 0

  constructor(worktree: Worktree, { skip, cover }: Required<IgnoredOptions>) {
    const options = { ignorecase: false, allowRelativePaths: true }
    this.#worktree = worktree
    this.#skipped = ignore(options).add([...REBUILT, ...skip, ...cover.map((pattern) => `!${pattern}`)])
    this.#covered = ignore(options).add(cover)
  }

  /**
   * Goes down from the ignored paths `roots` one level at a time, smallest files first. So when the budget runs out, what
   * is left out is deep or large, and a file such as `.env` is always covered.
   */
  run(roots: CachedPath[], started: number, findings: PassFindings): void {
    this.#filesLeft = this.#worktree.limits.maxIgnoredFiles
    this.#bytesLeft = this.#worktree.limits.maxIgnoredBytes
    for (let level = roots; level.length > 0; ) {
      const next: CachedPath[] = []
      for (const node of level.sort((a, b) => a.size - b.size)) {
        const skipped = isFolder(node) ? this.#listFolder(node) : this.#spendOnFile(node)
        if (skipped !== node.gap?.skipped || !node.stored) {
          if (skipped || node.gap?.skipped) node.gap = skipped && { reason: 'ignored', stamp: stampOf(node), skipped }
          node.markChanged()
        }
        if (skipped) node.folder = undefined
        if (isFolder(node) && !node.folder) findings.unwatched.push(this.#pathOf(node))
        if (node.folder?.hasGit) findings.repositories.push(this.#pathOf(node))
        for (const child of node.folder?.children ?? []) {
          refreshInside(child, started)
          next.push(child)
        }
      }
      level = next
    }
  }

  /** Returns why the file is left out, if it is. */
  #spendOnFile(node: CachedPath): CoverageGap['skipped'] {
    if (node.mode === 0) return undefined
    if (this.#isRebuilt(node)) return 'rebuilt'
    // A file over the size limit is not stored anyway, and gets a gap that says so.
    if (node.size > this.#worktree.limits.maxFileBytes) return undefined
    if (node.size > this.#bytesLeft) return 'over-budget'
    this.#bytesLeft -= node.size
    return undefined
  }

  /** Returns why the folder is left out, if it is. */
  #listFolder(node: CachedPath): CoverageGap['skipped'] {
    if (this.#isRebuilt(node)) return 'rebuilt'
    const isListed = node.stored && (node.folder || node.unlistedEntries > this.#filesLeft)
    const names = isListed ? undefined : readNames(node)
    if (names?.includes('CACHEDIR.TAG') && !this.#covered.ignores(`${this.#pathOf(node)}/`)) return 'rebuilt'
    const count = names?.length ?? node.folder?.children.length ?? node.unlistedEntries
    node.unlistedEntries = count > this.#filesLeft ? count : 0
    if (count > this.#filesLeft) return 'over-budget'
    if (names) setChildren(this.#worktree, node, this.#pathOf(node), names)
    this.#filesLeft -= count
    return undefined
  }

  /** Patterns are slow, so the last pass's answer stands for a path that has not changed. */
  #isRebuilt(node: CachedPath): boolean {
    if (node.stored) return node.gap?.skipped === 'rebuilt'
    return this.#skipped.ignores(this.#pathOf(node) + (isFolder(node) ? '/' : ''))
  }

  #pathOf({ absolute }: CachedPath): string {
    return absolute.slice(this.#worktree.path.length + 1)
  }
}

/** Only the outermost ignored path is marked as such. What is inside it is stored like any other folder's contents. */
function refreshInside(node: CachedPath, started: number): void {
  const wasJudged = node.checkedAgainst !== undefined
  if (!refreshStat(node, started) && !wasJudged) return
  node.checkedAgainst = undefined
  node.ignored = false
  node.stored = false
  node.gap = undefined
  if (!isFolder(node)) node.folder = undefined
}
