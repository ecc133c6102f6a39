/** Cuts Markdown into pieces that each render alike alone, so that a streaming reply parses only its last piece anew. */
export function markdownBlocks(text: string): string[] {
  // A link definition or a footnote reaches across the whole text.
  if (/^ {0,3}\[[^\]\n]+\]:/m.test(text)) return [text]
  const blocks: string[][] = [[]]
  let fence: string | undefined
  let afterBlank = false
  for (const line of text.split('\n')) {
    const mayContinueList = /^(\s|[-+*]\s|\d+[.)]\s|$)/.test(line)
    if (afterBlank && !fence && !mayContinueList) blocks.push([])
    blocks.at(-1)?.push(line)
    afterBlank = line.trim() === ''

    const [, marks, rest = ''] = /^ {0,3}(`{3,}|~{3,})(.*)/.exec(line) ?? []
    if (!fence) fence = marks
    else if (marks?.startsWith(fence) && rest.trim() === '') fence = undefined
  }
  return blocks.map((lines) => lines.join('\n'))
}
