import { type Command, forEachChild, parse, type SyntaxNode } from 'unbash'

export function nodesOf(source: string): SyntaxNode[] {
  const nodes: SyntaxNode[] = [parse(source)]
  for (const node of nodes) forEachChild(node, (child) => nodes.push(child))
  return nodes
}

export function wordsOf({ name, args }: Command): Command['args'] {
  return [...(name ? [name] : []), ...args]
}

/** A command's words as they were written, with one space between them. */
export function textOf(command: Command): string {
  return wordsOf(command)
    .map(({ text }) => text)
    .join(' ')
}
