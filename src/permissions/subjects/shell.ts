import type { Redirect, SyntaxNode } from 'unbash'
import { matchesWildcard } from '../wildcard.ts'
import { matchesArguments } from './arguments.ts'
import { spellingsOf } from './spellings.ts'
import type { Subject } from './subject.ts'
import { nodesOf, textOf } from './syntax.ts'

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
  const written = commands.map(textOf)
  const spellings = spellingsOf(source)
  return {
    touches: (pattern) =>
      !spellings ||
      spellings.texts.some((text) => matches(pattern, text)) ||
      spellings.commands.some((words) => matchesArguments(pattern, words)),
    isCoveredBy: (patterns) =>
      patterns.includes(source.trim()) ||
      (written.length > 0 &&
        nodes.every(isInert) &&
        written.every((text) => patterns.some((pattern) => matches(pattern, text)))),
  }
}

export function programsOf(source: string): string[] {
  const firstWords = (spellingsOf(source)?.texts ?? []).map((spelling) => spelling.split(/\s/, 1)[0] ?? '')
  return [...new Set(firstWords)].filter(Boolean)
}

function matches(pattern: string, command: string): boolean {
  return matchesWildcard(pattern, command) || (pattern.endsWith(' *') && matchesWildcard(pattern.slice(0, -2), command))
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
