// Makes visible what a browser would show as nothing, or would push out of view.
import { count } from '../belay.ts'

/** Text as it is, or with `isMark`, words that stand for what could not be seen. */
export interface Piece {
  text: string
  isMark?: true
}

const BLANK_LINES = String.raw`(?<blankLines>\n(?:[ \t]*\r?\n){4,})`
/** Deep indentation is shorter than this. */
const WIDE_GAP = String.raw`(?<gap>[ \t]{41,}|\t{11,})`
/** The joiner and the selector inside an emoji are a visible part of it. */
const EMOJI = String.raw`(?<emoji>\p{Extended_Pictographic}\p{Emoji_Modifier}?\ufe0f?(?:\u200d(?=\p{Extended_Pictographic}))?)`
const INVISIBLE = String.raw`(?![ \t\n]|\r\n)(?<invisible>[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])\k<invisible>*`
const HIDING = new RegExp([BLANK_LINES, WIDE_GAP, EMOJI, INVISIBLE].join('|'), 'gu')

/** Replaces runs of blank lines, wide gaps and invisible characters with marks that say what is there. */
export function exactPieces(text: string): Piece[] {
  const pieces: Piece[] = []
  let done = 0
  for (const { 0: found, index, groups = {} } of text.matchAll(HIDING)) {
    if (groups.emoji) continue
    const lineBreak = groups.blankLines ? [{ text: '\n' }] : []
    pieces.push(
      { text: text.slice(done, index) },
      ...lineBreak,
      { text: markOf(found, groups), isMark: true },
      ...lineBreak,
    )
    done = index + found.length
  }
  return [...pieces, { text: text.slice(done) }].filter((piece) => piece.text !== '')
}

function markOf(found: string, { blankLines, invisible }: Record<string, string | undefined>): string {
  if (blankLines) return count(found.split('\n').length - 2, 'blank line')
  if (invisible) {
    const name = `U+${invisible.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`
    return found === invisible ? name : `${name} × ${found.length / invisible.length}`
  }
  if (!found.includes('\t')) return count(found.length, 'space')
  return found.includes(' ') ? `${found.length} spaces and tabs` : count(found.length, 'tab')
}
