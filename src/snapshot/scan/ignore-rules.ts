import { basename, join } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { codeOf } from '../errors.ts'
import { readTextOrEmpty, statOf } from '../files.ts'
import type { Checkout } from '../git/checkout.ts'
import { checkoutAround, checkoutAt } from '../git/checkout.ts'
import { runGit } from '../git/command.ts'
import { ancestorsOf, childOf, parentOf, relativeWithin } from '../paths.ts'
import { stampOf } from './path-state.ts'

/** The patterns of one ignore file. `path` leads from that file's folder to the folder that the rules are for. */
interface IgnoreFile {
  matcher: Ignore
  path: string
}

let lastTracked: { version: string; tracked: Set<string> } | undefined

/** What git would ignore in one folder. */
export class IgnoreRules {
  static readonly none = new IgnoreRules([], () => new Set(), '', false)

  /** Innermost first. */
  readonly #files: readonly IgnoreFile[]
  readonly #tracked: () => ReadonlySet<string>
  /** The folder's path from the top of the checkout. */
  readonly #path: string
  /** True if the folder matches an ignore pattern, and is scanned only for the files in it that git tracks. */
  readonly #insideIgnored: boolean

  private constructor(
    files: readonly IgnoreFile[],
    tracked: () => ReadonlySet<string>,
    path: string,
    insideIgnored: boolean,
  ) {
    this.#files = files
    this.#tracked = tracked
    this.#path = path
    this.#insideIgnored = insideIgnored
  }

  /** The rules at the top of a checkout. As in git, ignore files above a checkout do not apply inside it. */
  static of(checkout: Checkout): IgnoreRules {
    let tracked: Set<string> | undefined
    return new IgnoreRules([], () => (tracked ??= rememberedTrackedIn(checkout)), '', false).with(excludesOf(checkout))
  }

  /** Adds this folder's own ignore file. */
  with(text: string): IgnoreRules {
    if (!text) return this
    const ignoreFile = { matcher: newMatcher().add(text.replace(/^\uFEFF/, '')), path: '' }
    return new IgnoreRules([ignoreFile, ...this.#files], this.#tracked, this.#path, this.#insideIgnored)
  }

  /** Whether git would ignore a name in this folder: a pattern matches it, and git does not track it. */
  ignores(name: string, folder: boolean): boolean {
    return this.matches(name, folder) && !this.#tracked().has(childOf(this.#path, name))
  }

  matches(name: string, folder: boolean): boolean {
    if (this.#insideIgnored) return true
    for (const { matcher, path } of this.#files) {
      const { ignored, unignored } = matcher.test(childOf(path, folder ? `${name}/` : name))
      if (ignored || unignored) return ignored
    }
    return false
  }

  /** The rules for the subfolder `name`, without its own ignore file. */
  enter(name: string): IgnoreRules {
    const insideIgnored = this.matches(name, true)
    const files = (insideIgnored ? [] : this.#files).map(({ matcher, path: from }) => {
      const path = childOf(from, name)
      if (!matcher.ignores(`${path}/`)) return { matcher, path }
      // This file ignores the folder, but a deeper ignore file includes it again. Add an exception, or this file's
      // pattern would still hide all of the folder's contents.
      const exception = `!/${path.replace(/[\\*?[\]]/g, '\\$&')}/`
      return { matcher: newMatcher().add(matcher).add(exception), path }
    })
    return new IgnoreRules(files, this.#tracked, childOf(this.#path, name), insideIgnored)
  }
}

/** A string that changes whenever a checkout's tracked files or its `info/exclude` may have changed. */
export function rulesVersionOf(checkout: Checkout): string {
  const index = statOf(join(checkout.gitDir, 'index'))
  return `${index && stampOf(index)}\0${excludesOf(checkout)}`
}

/** The rules that a worktree inherits from a checkout around it. There are none if they ignore the worktree itself. */
export function rulesAbove(worktree: string): { version: string; build(): IgnoreRules } {
  const checkout = checkoutAround(worktree)
  const names = (checkout && relativeWithin(checkout.top, worktree))?.split('/') ?? []
  if (!checkout || !names[0]) return { version: '', build: () => IgnoreRules.none }
  const texts = names.map((_, depth) => readTextOrEmpty(join(checkout.top, ...names.slice(0, depth), '.gitignore')))
  const build = (): IgnoreRules => {
    let rules = IgnoreRules.of(checkout)
    for (const [depth, name] of names.entries()) {
      rules = rules.with(texts[depth] ?? '')
      if (rules.matches(name, true)) return IgnoreRules.none
      rules = rules.enter(name)
    }
    return rules
  }
  return { version: [rulesVersionOf(checkout), ...texts].join('\0'), build }
}

/**
 * Tells whether git would ignore paths in a worktree. It needs no pass, and reads each ignore file on the way once.
 * `texts` stand in for the ignore files at their absolute paths.
 */
export function ignoreTester(worktree: string, texts?: ReadonlyMap<string, string>): (path: string) => boolean {
  const known = new Map<string, IgnoreRules>()
  const rulesIn = (folder: string): IgnoreRules => {
    const absolute = join(worktree, folder)
    const build = (): IgnoreRules => {
      const checkout = checkoutAt(absolute)
      const outer = (): IgnoreRules =>
        folder ? rulesIn(parentOf(folder)).enter(basename(folder)) : rulesAbove(worktree).build()
      const file = join(absolute, '.gitignore')
      return (checkout ? IgnoreRules.of(checkout) : outer()).with(texts?.get(file) ?? readTextOrEmpty(file))
    }
    const rules = known.get(folder) ?? build()
    known.set(folder, rules)
    return rules
  }
  return (path) =>
    [...ancestorsOf(path), path].some((inner) => rulesIn(parentOf(inner)).ignores(basename(inner), inner !== path))
}

function newMatcher(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true })
}

function excludesOf({ commonDir }: Checkout): string {
  return readTextOrEmpty(join(commonDir, 'info', 'exclude')).replace(/^#.*\n/gm, '')
}

/** Listing the tracked files takes time in proportion to the worktree, which an edit of an ignored file should not. */
function rememberedTrackedIn(checkout: Checkout): Set<string> {
  const index = statOf(join(checkout.gitDir, 'index'))
  const version = `${checkout.top} ${index?.ino} ${index && stampOf(index)}`
  if (lastTracked?.version !== version) lastTracked = { version, tracked: trackedIn(checkout) }
  return lastTracked.tracked
}

/** The files that git tracks, and the folders that they are in. */
function trackedIn({ top, gitDir }: Checkout): Set<string> {
  const tracked = new Set<string>()
  try {
    for (const file of runGit(['--git-dir', gitDir, '--work-tree', top, 'ls-files', '-z'], { cwd: top }).split('\0')) {
      for (let path = file; path && !tracked.has(path); path = parentOf(path)) tracked.add(path)
    }
  } catch (error) {
    // Treat a broken repository as tracking nothing, so that snapshots still work.
    if (codeOf(error) !== 'snapshot-failed') throw error
  }
  return tracked
}
