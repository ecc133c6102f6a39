import { Marked, type MarkedToken } from 'marked'

/** A tokenizer that gives `undefined` never matches. */
const never = (): undefined => undefined

const marked = new Marked({
  gfm: true,
  tokenizer: {
    // `containers.ts` has already taken the marks of lists and quotes off each line.
    list: never,
    blockquote: never,
    // A link's definition may come after the link is drawn, so it stays in the text, where its address can be read.
    def: never,
    // A terminal cannot show HTML, so it is text like any other.
    html: never,
    tag: never,
  },
})

/** Parses paragraphs, headings, tables, rules and indented code, with all that is inside them. */
export function parse(source: string): MarkedToken[] {
  return marked.lexer(source) as MarkedToken[]
}
