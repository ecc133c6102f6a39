import { posix } from 'node:path'
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from 'unbash'
import { matchesWildcard } from '../wildcard.ts'
import type { Subject } from './subject.ts'

/** Programs that run a command found among their arguments. */
const WRAPPERS = new Set(
  `builtin busybox chroot command doas env exec find flock ionice nice nohup npx parallel setsid stdbuf strace sudo
   taskset time timeout watch xargs`.split(/\s+/),
)
/** Programs that take a script as an argument, or on their input. */
const SHELLS = new Set('bash dash env eval flock ksh sh su trap watch zsh'.split(' '))
/** How many characters of other spellings are looked through. Past that, every deny or ask pattern matches. */
const SPELLINGS_LIMIT = 1_000_000

/** Syntax that does nothing but run the commands inside it. The rest can set a variable or redefine a program. */
const INERT: ReadonlySet<string> = new Set<SyntaxNode['type']>([
  ...(['Script', 'Statement', 'Command', 'Pipeline', 'AndOr', 'CompoundList', 'Subshell', 'BraceGroup'] as const),
  ...(['If', 'Elif', 'While', 'Case', 'CaseItem', 'Time', 'Negation', 'Redirected', 'FileDescriptor'] as const),
  ...(['HereString', 'HereDoc', 'HereDocDelimiter', 'HereDocBody', 'CommandExpansion', 'ProcessSubstitution'] as const),
  ...(['Word', 'Literal', 'Glob', 'SingleQuoted', 'DoubleQuoted', 'AnsiCQuoted', 'SimpleExpansion'] as const),
  'BraceExpansion',
])

export function shellSubject(source: string): Subject {
  const nodes = nodesOf(source)
  const commands = nodes.filter((node) => node.type === 'Command')
  const written = commands.map((command) => wordsOf(command, 'text').join(' '))
  const spellings = spellingsOf(source)
  return {
    touches: (pattern) => spellings?.some((text) => matches(pattern, text)) ?? true,
    isCoveredBy: (patterns) =>
      patterns.includes(source.trim()) ||
      (written.length > 0 &&
        nodes.every(isInert) &&
        written.every((text) => patterns.some((pattern) => matches(pattern, text)))),
  }
}

export function programsOf(source: string): string[] {
  const firstWords = (spellingsOf(source) ?? []).map((spelling) => spelling.split(/\s/, 1)[0] ?? '')
  return [...new Set(firstWords)].filter(Boolean)
}

function matches(pattern: string, command: string): boolean {
  return matchesWildcard(pattern, command) || (pattern.endsWith(' *') && matchesWildcard(pattern.slice(0, -2), command))
}

function nodesOf(source: string): SyntaxNode[] {
  const nodes: SyntaxNode[] = [parse(source)]
  for (const node of nodes) forEachChild(node, (child) => nodes.push(child))
  return nodes
}

function wordsOf({ name, args }: Command, form: 'text' | 'value'): string[] {
  return [...(name ? [name] : []), ...args].map((word) => (word.type === 'Word' ? word[form] : word.text))
}

function isInert(node: SyntaxNode): boolean {
  switch (node.type) {
    case 'Script':
      return !node.errors?.length
    case 'CommandExpansion':
    case 'ProcessSubstitution':
      return node.script !== undefined
    case 'ParameterExpansion':
      return !node.operation && !node.prefix && !node.index
    case 'Redirect':
      return opensNoFile(node)
    default:
      return INERT.has(node.type)
  }
}

function opensNoFile({ operator, target }: Redirect): boolean {
  return target?.text === '/dev/null' || (operator.endsWith('&') && /^(\d+|-)$/.test(target?.text ?? ''))
}

/** Every command that the source may run: as written, unquoted, without its folder, and out of its wrappers. */
function spellingsOf(source: string): string[] | undefined {
  const spellings: string[] = []
  const scripts = new Set([source.trim()])
  let size = 0
  for (const script of scripts) {
    spellings.push(script)
    for (const command of nodesOf(script).filter((node) => node.type === 'Command')) {
      const words = wordsOf(command, 'value')
      spellings.push(wordsOf(command, 'text').join(' '))
      // Each wrapper has options of its own, so the wrapped command may begin at any word.
      const starts = WRAPPERS.has(posix.basename(words[0] ?? '')) ? words.length : 1
      for (let start = 0; start < starts; start++) {
        const [path = '', ...args] = words.slice(start)
        const program = posix.basename(path)
        const spelling = [program, ...args].join(' ')
        size += spelling.length
        if (size > SPELLINGS_LIMIT) return undefined
        spellings.push(spelling, [path, ...args].join(' '))
        if (SHELLS.has(program)) for (const inner of [...args, args.join(' '), ...inputsOf(command)]) scripts.add(inner)
      }
    }
  }
  return spellings
}

function inputsOf({ redirects }: Command): string[] {
  return redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return [redirect.body.text]
    return redirect.type === 'HereString' && redirect.target ? [redirect.target.value] : []
  })
}
