import { join } from 'node:path'
import ignore from 'ignore'
import { CREDENTIALS, DATA_FILES, SYSTEM_CREDENTIALS } from '../../../process/private-paths.ts'
import { realPathOf } from '../../files.ts'
import { checkoutAround } from '../../git/checkout.ts'
import { ignoreTester } from '../../scan/ignore-rules.ts'
import type { LogSettings } from '../protocol.ts'

/** `saved`: changes are recorded with their content. `listed`: they are named, and nothing is copied. */
export type Place = 'saved' | 'listed' | 'skipped'

interface Rule {
  path: string
  /** The path with a slash at its end. */
  within: string
  place: Place
}

const SYSTEM_SKIPPED = ['/dev', '/proc', '/sys', '/run', '/tmp', '/var/tmp', '/var/cache']
/** In the home folder. */
const CACHES = [
  ...['.cache', '.npm', '.node-gyp', '.pnpm-store', '.local/share/pnpm/store', '.yarn/berry', '.bun/install/cache'],
  ...['.cargo/registry', '.cargo/git', '.cargo/.package-cache', '.cargo/.package-cache-mutate', '.cargo/.global-cache'],
  ...['go/pkg', '.config/go/telemetry', '.m2/repository', '.ivy2/cache', '.nuget/packages', '.ccache'],
  ...['caches', 'daemon', 'wrapper', 'native', 'jdks', 'workers', '.tmp'].map((name) => `.gradle/${name}`),
]
const SIDE_FILE = /\/\.belay-[0-9a-f]{16}(\/|$)/

/** Decides what the log does about each path. The innermost folder that has a rule decides. */
export class Places {
  readonly worktree: string
  readonly #inside: string
  readonly #isUnwanted: ((name: string) => boolean) | undefined
  /** Where credentials have been moved to. */
  readonly #movedCredentials = new Set<string>()
  /** Longest path first. */
  readonly #rules: Rule[]
  /** Those that can apply inside the worktree, where nearly all paths are. */
  readonly #innerRules: Rule[]

  constructor({ target: { worktree }, root, leaveOut, home, scratch, ignored }: LogSettings) {
    this.worktree = worktree
    this.#inside = worktree.replace(/\/?$/, '/')
    this.#isUnwanted = ignored.skip.length > 0 ? skipTester(worktree, ignored) : undefined
    const rules = new Map<string, Place>()
    const add = (place: Place, paths: readonly string[]): void => {
      for (const path of paths) {
        // A rule holds for a link, and for what it leads to.
        for (const name of [path, unlessUnreadable(path)]) rules.set(name, place)
      }
    }
    add('saved', [home])
    add('skipped', [...SYSTEM_SKIPPED, ...scratch, ...CACHES.map((name) => join(home, name))])
    add('listed', [...SYSTEM_CREDENTIALS, ...CREDENTIALS.map((name) => join(home, name))])
    // All of the worktree is recorded, even a folder of it that would be a cache anywhere else.
    for (const path of rules.keys()) if (path.startsWith(this.#inside)) rules.delete(path)
    add('saved', [worktree, checkoutAround(worktree)?.top ?? worktree])
    add('skipped', [...(root === worktree ? DATA_FILES.map((name) => join(root, name)) : [root]), ...leaveOut])
    this.#rules = [...rules]
      .map(([path, place]) => ({ path, within: `${path}/`, place }))
      .sort((a, b) => b.path.length - a.path.length)
    this.#innerRules = this.#rules.filter(({ within }) => within.startsWith(this.#inside))
  }

  of(path: string): Place {
    if (SIDE_FILE.test(path)) return 'skipped'
    if (this.#movedCredentials.size > 0 && this.#movedCredentials.has(path)) return 'listed'
    for (const rule of path.startsWith(this.#inside) ? this.#innerRules : this.#rules)
      if (path.startsWith(rule.within) || path === rule.path)
        return rule.place === 'saved' ? this.#ofSaved(path) : rule.place
    return 'saved'
  }

  /** Credentials that are moved aside, as by `mv ~/.ssh ~/.ssh.old`, are still not copied. The worktree always is. */
  followMove(source: string, target: string): void {
    if (source.startsWith(this.#inside) || target.startsWith(this.#inside)) return
    if (this.of(source) === 'listed' && this.of(target) === 'saved') this.#movedCredentials.add(target)
  }

  /** Whether anything at or under the path is recorded. */
  mayHoldRecorded(path: string): boolean {
    const within = `${path}/`
    return (
      this.of(path) !== 'skipped' ||
      this.#rules.some((rule) => rule.place !== 'skipped' && rule.path.startsWith(within))
    )
  }

  /** The path as a patch has it. */
  nameOf(path: string): string {
    return path.startsWith(this.#inside) ? path.slice(this.#inside.length) : path === this.worktree ? '' : path
  }

  #ofSaved(path: string): Place {
    return this.#isUnwanted && path.startsWith(this.#inside) && this.#isUnwanted(this.nameOf(path)) ? 'listed' : 'saved'
  }
}

/** Tells the ignored paths that the user has asked to leave out. */
function skipTester(worktree: string, { skip, cover }: LogSettings['ignored']): (name: string) => boolean {
  const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add([
    ...skip,
    ...cover.map((pattern) => `!${pattern}`),
  ])
  const isIgnored = ignoreTester(worktree)
  return (name) => patterns.ignores(name) && isIgnored(name)
}

function unlessUnreadable(path: string): string {
  try {
    return realPathOf(path)
  } catch {
    return path
  }
}
