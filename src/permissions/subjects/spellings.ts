import { posix } from 'node:path'
import type { Command, WordPart } from 'unbash'
import type { Argument } from './arguments.ts'
import { scriptsOfGit } from './git.ts'
import { nodesOf, textOf, wordsOf } from './syntax.ts'

const namesIn = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/))

/** Programs that run a command found among their arguments. */
const WRAPPERS = namesIn(
  `builtin bunx busybox caffeinate chroot chrt command corepack doas env exec fakeroot find flock ionice ltrace nice
   nohup npx nsenter parallel pnpx runuser setsid stdbuf strace sudo taskset time timeout unbuffer unshare uvx watch
   xargs xvfb-run`,
)
/** Programs that do so after one of these subcommands. */
const RUNNERS: [programs: ReadonlySet<string>, subcommands: ReadonlySet<string>][] = [
  [namesIn('bun bundle direnv mise npm pnpm yarn'), namesIn('dlx exec x')],
  [namesIn('conda pipenv pipx poetry uv'), namesIn('run')],
]
const SHELLS = namesIn('ash bash dash fish ksh sh zsh')
/** Other programs that take a script as an argument. */
const EVALUATORS = namesIn('env eval flock parallel runuser script su trap watch')
/** How many characters of other spellings are looked through. Past that, every deny or ask pattern matches. */
const SPELLINGS_LIMIT = 1_000_000

export interface Spellings {
  texts: string[]
  /** The same commands word by word, each without its program's folder. */
  commands: Argument[][]
}

/** Every command that the source may run: as written, unquoted, without its folder, and out of its wrappers. */
export function spellingsOf(source: string): Spellings | undefined {
  const spellings: Spellings = { texts: [], commands: [] }
  const scripts = new Set([source.trim()])
  let size = 0
  for (const script of scripts) {
    spellings.texts.push(script)
    const commands = nodesOf(script).filter((node) => node.type === 'Command')
    let readsScript = false
    for (const command of commands) {
      const words = wordsOf(command).map(argumentOf)
      const values = words.map(({ value }) => value)
      // xargs adds words that it reads.
      const added = values.some((value) => posix.basename(value) === 'xargs') ? [{ value: '', mayBe: '*' }] : []
      spellings.texts.push(textOf(command))
      // Each wrapper has options of its own, so the wrapped command may begin at any word.
      const starts = isWrapper(values) ? words.length : 1
      for (let start = 0; start < starts; start++) {
        const [path = '', ...args] = values.slice(start)
        const program = posix.basename(path)
        const spelling = [program, ...args].join(' ')
        size += spelling.length
        if (size > SPELLINGS_LIMIT) return undefined
        spellings.texts.push(spelling, [path, ...args].join(' '))
        // Git's subcommands are also programs, such as git-push.
        const names = (/^git-./.test(program) ? ['git', program.slice(4)] : [program]).map((value) => ({ value }))
        spellings.commands.push([...names, ...words.slice(start + 1), ...added])
        for (const inner of scriptsOf(program, args, command)) {
          size += inner.length
          if (size > SPELLINGS_LIMIT) return undefined
          if (inner) scripts.add(inner)
        }
        readsScript ||= SHELLS.has(program) && args.every((arg) => arg.startsWith('-'))
      }
    }
    if (readsScript) for (const text of commands.flatMap(printedBy)) scripts.add(text)
  }
  return spellings
}

function isWrapper([path = '', ...args]: string[]): boolean {
  const program = posix.basename(path)
  return (
    WRAPPERS.has(program) ||
    RUNNERS.some(([programs, subcommands]) => programs.has(program) && args.some((arg) => subcommands.has(arg)))
  )
}

function scriptsOf(program: string, args: string[], command: Command): Iterable<string> {
  if (program === 'git') return scriptsOfGit(args)
  if (!SHELLS.has(program) && !EVALUATORS.has(program)) return []
  const optionValues = args.flatMap((arg) => /^(?:--[\w-]+=|-S)(.+)/s.exec(arg)?.[1] ?? [])
  return [...args, ...optionValues, args.join(' '), ...inputsOf(command)]
}

function inputsOf({ redirects }: Command): string[] {
  return redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return [redirect.body.text]
    return redirect.type === 'HereString' && redirect.target ? [redirect.target.value] : []
  })
}

/** What a command may pipe to a shell, as far as its text shows. */
function printedBy(command: Command): string[] {
  const [program, ...args] = wordsOf(command).map((word) => argumentOf(word).value.replaceAll('\\n', '\n'))
  return program === 'echo' || program === 'printf' ? [...args, args.join(' ')] : inputsOf(command)
}

function argumentOf(word: Command['args'][number]): Argument {
  if (word.type !== 'Word') return { value: word.text }
  const { value, parts = [] } = word
  const mayBe = parts.map(wildcardOf).join('').replace(/\*+/g, '*')
  return mayBe.includes('*') ? { value, mayBe } : { value }
}

function wildcardOf(part: WordPart): string {
  if (part.type === 'DoubleQuoted') return part.parts.map(wildcardOf).join('')
  const isText = part.type === 'Literal' || part.type === 'SingleQuoted' || part.type === 'AnsiCQuoted'
  // A star in quotes is no unknown piece.
  return isText ? part.value.replaceAll('*', '\0') : '*'
}
