const PIECE_LINES = 20
/** It may open a list item, and then its margin holds the item's marker. */
const FENCE = /^( *(?:[-+*] +|\d+[.)] +)?)(`{3,}(?!.*`)|~{3,})(.*)/

interface Fence {
  marks: string
  indent: number
  language: string
  /** The index of its opening line. */
  line: number
}

/** Cuts Markdown into pieces that each render alike alone, so that a streaming reply parses only its last piece anew. */
export function markdownBlocks(text: string): string[] {
  const blocks: string[][] = [[]]
  let fence: Fence | undefined
  let mayCut = false
  for (const [at, line] of text.split('\n').entries()) {
    // A link definition or a footnote reaches across the whole text.
    if (!fence && /^ {0,3}\[[^\]]+\]:/.test(line)) return [text]
    const mayContinueList = /^(\s|[-+*]\s|\d+[.)]\s|$)/.test(line)
    if (mayCut && !fence && !mayContinueList) blocks.push([])
    blocks.at(-1)?.push(line)
    const next = fenceAfter(line, at, fence)
    mayCut = line.trim() === '' || (fence?.indent === 0 && !next)
    fence = next
  }
  return blocks.map((lines) => lines.join('\n'))
}

export interface OpenCode {
  /** The Markdown that leads up to it. */
  before: string
  /** Its opening line, without the indent. */
  opening: string
  language: string
  /** Its lines, a few at a time. Only the last piece changes as it grows. */
  pieces: string[]
}

/** The code block that a text ends in the middle of, if any. */
export function openCode(text: string): OpenCode | undefined {
  const lines = text.split('\n')
  const fence = lines.reduce<Fence | undefined>((open, line, at) => fenceAfter(line, at, open), undefined)
  if (!fence) return undefined
  const { marks, language, indent, line } = fence
  const margin = new RegExp(`^ {0,${indent}}`, 'gm')
  const pieces: string[] = []
  for (let at = line + 1; at < lines.length; at += PIECE_LINES) {
    const piece = lines.slice(at, at + PIECE_LINES).join('\n')
    pieces.push(indent > 0 ? piece.replace(margin, '') : piece)
  }
  return { before: lines.slice(0, line).join('\n'), opening: marks + language, language, pieces }
}

/** The fence that is open after a line. */
function fenceAfter(text: string, line: number, open: Fence | undefined): Fence | undefined {
  const [, indent = '', marks, rest = ''] = FENCE.exec(text) ?? []
  if (!marks) return open
  if (open) {
    const closes = marks.startsWith(open.marks) && (indent + rest).trim() === '' && indent.length < open.indent + 4
    return closes ? undefined : open
  }
  return { marks, indent: indent.length, language: rest.trim().split(/\s/)[0] ?? '', line }
}
