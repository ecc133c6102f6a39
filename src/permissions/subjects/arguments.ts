// Compares a deny or ask pattern with a command word by word, since programs take their options in any place.
import { matchesWildcard } from '../wildcard.ts'

export interface Argument {
  /** Without its quotes. */
  value: string
  /** For a word that the shell has yet to expand: what it may become, with `*` for each unknown piece. */
  mayBe?: string
}

const SUBCOMMAND = /^[a-z][\w-]*$/i
const SHORT_OPTIONS = /^-[a-z]+$/i

/** Common options that always take a value, so that `git -C "$dir" log` is not taken for any subcommand at all. */
const WITH_VALUE = new Map([
  ['git', ['-C', '-c', '--git-dir', '--work-tree']],
  ['npm', ['--prefix', '-w', '--workspace']],
  ['docker', ['--context', '-H', '--host']],
  ['kubectl', ['-n', '--namespace', '--context', '--kubeconfig']],
])

/** Whether a command has the pattern's options anywhere, and its other words in order with only options between. */
export function matchesArguments(pattern: string, [program, ...args]: readonly Argument[]): boolean {
  const [name = '', ...words] = pattern.trim().split(/\s+/)
  if (!program || name.includes('*') || name !== program.value) return false
  const options = words.filter(isOption)
  if (!options.every((option) => hasOption(args, option))) return false

  // Each place in `args` at which the pattern's next word may be.
  let places = [0]
  for (const [index, word] of words.filter((word) => !isOption(word)).entries()) {
    if (word === '*') {
      const [first] = places
      places = first === undefined ? [] : Array.from({ length: args.length + 1 - first }, (_, at) => first + at)
    } else {
      const mayBeHidden = index === 0 && SUBCOMMAND.test(word)
      places = pastOptions(args, places, WITH_VALUE.get(name)).flatMap((at) =>
        isWord(args[at], word, mayBeHidden) ? at + 1 : [],
      )
    }
  }
  if (pattern.endsWith('*')) return places.length > 0
  const last = places.at(-1)
  return last !== undefined && args.slice(last).every((arg) => options.some((option) => sharesOption(arg, option)))
}

function isWord(arg: Argument | undefined, word: string, mayBeHidden: boolean): boolean {
  if (!arg) return false
  return (
    matchesWildcard(word, arg.value) || (mayBeHidden && arg.mayBe !== undefined && matchesWildcard(arg.mayBe, word))
  )
}

/** A `+` begins the name of a toolchain, as in `cargo +nightly publish`. */
function isOption(word: string): boolean {
  return /^[-+]./.test(word)
}

/** Adds each place that only options lead to. Any option may take a value, and those in `withValue` do. */
function pastOptions(args: readonly Argument[], from: readonly number[], withValue: string[] = []): number[] {
  const places = new Set(from)
  for (const at of places) {
    const { value = '', mayBe } = args[at] ?? {}
    if (!isOption(value) && mayBe !== '*') continue
    if (!withValue.includes(value)) places.add(at + 1)
    if (isOption(value) && !/^(--no-|--$|\+)|=/.test(value) && at + 2 <= args.length) places.add(at + 2)
  }
  return [...places].sort((a, b) => a - b)
}

/** `-rf` is also had by `-fr` and by `-r -f`, and `--force` by `--force=yes`. */
function hasOption(args: readonly Argument[], option: string): boolean {
  const singles = SHORT_OPTIONS.test(option) ? [...option.slice(1)].map((letter) => `-${letter}`) : [option]
  return singles.every((single) => args.some((arg) => sharesOption(arg, single)))
}

function sharesOption({ value }: Argument, option: string): boolean {
  if (SHORT_OPTIONS.test(option) && SHORT_OPTIONS.test(value)) {
    return [...option.slice(1)].some((letter) => value.includes(letter))
  }
  return matchesWildcard(option, value) || value.startsWith(`${option}=`)
}
