import { basename, join, resolve } from 'node:path'
import type { Changes } from '../../messages/index.ts'
import { LOCK_FILES } from '../../messages/index.ts'
import { checkoutAround } from '../git/checkout.ts'
import { ancestorsOf, childOf, relativeWithin } from '../paths.ts'
import type { ScanContext, StoredBaseline } from '../scan/baseline.ts'
import { baseline, changesSince } from '../scan/baseline.ts'
import { ignoreTester } from '../scan/ignore-rules.ts'
import { Scanner } from '../scan/scanner.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'
import { Worktree } from '../scan/worktree.ts'

/** The rest of a repository is compared only while it is this small, as that is paid for around every command. */
const LIMITS = { maxFiles: 20_000, maxTotalBytes: 256 * 2 ** 20 }

/** What a package manager changes at the top of a monorepo, when it is run in one of its packages. */
const MANIFESTS = [
  'package.json',
  'pnpm-workspace.yaml',
  'Cargo.toml',
  'pyproject.toml',
  'go.work',
  'go.work.sum',
  ...Object.keys(LOCK_FILES),
]

export interface OutsideBaseline {
  /** The top of the repository. */
  top: string
  baseline: StoredBaseline
}

/** Watches the rest of the repository, for a worktree that is one of its sub-folders. */
export class Surroundings {
  readonly #worktree: Worktree
  readonly #settings: WorktreeSettings
  #outer: Pick<ScanContext, 'worktree' | 'scanner'> | undefined

  constructor(worktree: Worktree, settings: WorktreeSettings) {
    this.#worktree = worktree
    this.#settings = { ...settings, limits: { ...settings.limits, ...LIMITS } }
  }

  clearCache(): void {
    this.#outer = undefined
  }

  /** In a repository that is too large, it covers only the manifests and lock files of the folders above the worktree. */
  baseline(context: ScanContext): OutsideBaseline | undefined {
    const top = checkoutAround(this.#worktree.path)?.top
    const inner = top && relativeWithin(top, this.#worktree.path)
    if (!top || !inner || ignoreTester(top)(`${inner}/file`)) return undefined
    const outer = this.#contextAt(top, context)
    const whole = baseline(outer)
    if (whole.kind === 'full') return { top, baseline: whole }
    const manifests = ['', ...ancestorsOf(inner)].flatMap((folder) => MANIFESTS.map((name) => childOf(folder, name)))
    return { top, baseline: baseline(outer, manifests) }
  }

  /** The paths in the result are absolute, and the changes are private. */
  changesSince(context: ScanContext, { top, baseline }: OutsideBaseline, until?: OutsideBaseline): Changes {
    const outer = this.#contextAt(top, context)
    const gone: Changes = { changes: [], uncovered: [outer.worktree.uncovered(top, 'outside-worktree')] }
    const { changes, uncovered } = outer.worktree.isPresent()
      ? changesSince(outer, [baseline], false, until?.top === top ? until.baseline : undefined)
      : gone
    return {
      changes: changes.map((change) => ({ ...change, path: join(top, change.path), private: true })),
      uncovered: uncovered.flatMap(({ path = '' }) =>
        // Git's state has a recorder of its own.
        basename(path) === '.git' ? [] : outer.worktree.uncovered(resolve(top, path), 'outside-worktree'),
      ),
    }
  }

  #contextAt(top: string, { repository, owner }: ScanContext): ScanContext {
    if (this.#outer?.worktree.path !== top) {
      const worktree = new Worktree(top, repository.objects, this.#settings, [this.#worktree.path])
      this.#outer = { worktree, scanner: new Scanner(worktree, { skip: ['*'], cover: [] }) }
    }
    return { ...this.#outer, repository, owner }
  }
}
