import { join } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { codeOf } from '../errors.ts'
import { statOf, textOf } from '../files.ts'
import type { Checkout } from '../git/checkout.ts'
import { git } from '../git/command.ts'
import { childOf, parentOf, within } from '../paths.ts'
import { stampOf } from './path-state.ts'

/** One ignore file, and the way from its folder to the present one. */
interface Layer {
  matcher: Ignore
  path: string
}

/** What git would ignore in one folder. */
export class Rules {
  static readonly none = new Rules([], () => new Set(), '', false)

  /** Innermost first. */
  readonly #layers: readonly Layer[]
  readonly #tracked: () => ReadonlySet<string>
  /** From the top of the checkout. */
  readonly #path: string
  /** The folder is ignored, and is looked into only for the files in it that git tracks. */
  readonly #closed: boolean

  private constructor(layers: readonly Layer[], tracked: () => ReadonlySet<string>, path: string, closed: boolean) {
    this.#layers = layers
    this.#tracked = tracked
    this.#path = path
    this.#closed = closed
  }

  /** Rules from outside a checkout do not reach into it. */
  static of(checkout: Checkout): Rules {
    let tracked: Set<string> | undefined
    return new Rules([], () => (tracked ??= trackedIn(checkout)), '', false).with(excludesOf(checkout))
  }

  /** Adds this folder's own ignore file. */
  with(text: string): Rules {
    if (!text) return this
    const layer = { matcher: matcherOf().add(text.replace(/^\uFEFF/, '')), path: '' }
    return new Rules([layer, ...this.#layers], this.#tracked, this.#path, this.#closed)
  }

  ignores(name: string, folder: boolean): boolean {
    return this.matches(name, folder) && !this.#tracked().has(childOf(this.#path, name))
  }

  matches(name: string, folder: boolean): boolean {
    if (this.#closed) return true
    for (const { matcher, path } of this.#layers) {
      const { ignored, unignored } = matcher.test(childOf(path, folder ? `${name}/` : name))
      if (ignored || unignored) return ignored
    }
    return false
  }

  enter(name: string): Rules {
    const closed = this.matches(name, true)
    const layers = (closed ? [] : this.#layers).map(({ matcher, path: from }) => {
      const path = childOf(from, name)
      if (!matcher.ignores(`${path}/`)) return { matcher, path }
      // An inner file has let the folder back in, so the outer one must not hide all that is in it.
      const exception = `!/${path.replace(/[\\*?[\]]/g, '\\$&')}/`
      return { matcher: matcherOf().add(matcher).add(exception), path }
    })
    return new Rules(layers, this.#tracked, childOf(this.#path, name), closed)
  }
}

/** Changes whenever the rules of a checkout may have. */
export function versionOf(checkout: Checkout): string {
  const index = statOf(join(checkout.gitDir, 'index'))
  return `${index && stampOf(index)}\0${excludesOf(checkout)}`
}

/** The rules that reach a worktree from a checkout around it. One that the checkout ignores as a whole has none. */
export function rulesAbove(worktree: string): { version: string; build(): Rules } {
  const checkout = checkoutAround(worktree)
  const names = (checkout && within(checkout.top, worktree))?.split('/') ?? []
  if (!checkout || !names[0]) return { version: '', build: () => Rules.none }
  const texts = names.map((_, depth) => textOf(join(checkout.top, ...names.slice(0, depth), '.gitignore')))
  const build = (): Rules => {
    let rules = Rules.of(checkout)
    for (const [depth, name] of names.entries()) {
      rules = rules.with(texts[depth] ?? '')
      if (rules.matches(name, true)) return Rules.none
      rules = rules.enter(name)
    }
    return rules
  }
  return { version: [versionOf(checkout), ...texts].join('\0'), build }
}

function matcherOf(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true })
}

function excludesOf({ commonDir }: Checkout): string {
  return textOf(join(commonDir, 'info', 'exclude')).replace(/^#.*\n/gm, '')
}

/** The files that git tracks, and the folders that they are in. */
function trackedIn({ top, gitDir }: Checkout): Set<string> {
  const tracked = new Set<string>()
  try {
    for (const file of git(['--git-dir', gitDir, '--work-tree', top, 'ls-files', '-z'], { cwd: top }).split('\0')) {
      for (let path = file; path && !tracked.has(path); path = parentOf(path)) tracked.add(path)
    }
  } catch (error) {
    // A broken repository tracks nothing, and is no reason to go without snapshots.
    if (codeOf(error) !== 'snapshot-failed') throw error
  }
  return tracked
}
