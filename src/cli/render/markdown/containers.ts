// Follows the lists and quotes around each line. marked can only parse a list whole, which would hold back a long one
// until its end, and it turns the tabs of code in a list into spaces.
import { type Span, span } from '../code/spans.ts'

/** Deeper marks are shown as text, since the margin would leave no room for anything else. */
const MAX_DEPTH = 8
const BULLETS = '•◦▪'
const QUOTE = /^ {0,3}> ?/
const ITEM = /^( *)([-*+]|\d{1,9}[.)])(?: {1,4}(?! )| |\t|$)(\[[ xX]\] )?/
const RULE = /^ *([-*_])(?: *\1){2,} *$/
const BAR = span('│ ', 'dim')

export type Container =
  | { type: 'quote' }
  /** `indent` is how far its later lines are indented in the source. `isDrawn` once its `label` has been shown. */
  | { type: 'item'; indent: number; label: string; isDrawn: boolean }

/** A line without the marks of the containers in `inside`. */
export interface Stripped {
  inside: Container[]
  rest: string
}

/** Takes off the marks of the open containers that a line continues. Models often indent an item's code or bullets too little. */
export function continued(open: readonly Container[], line: string, isInCode: boolean): Stripped {
  const inside: Container[] = []
  let rest = line
  for (const container of open) {
    if (container.type === 'quote') {
      if (!QUOTE.test(rest)) break
      rest = rest.replace(QUOTE, '')
    } else {
      if (!isInCode) rest = rest.replace(/^\t+/, (tabs) => '    '.repeat(tabs.length))
      const indent = rest.search(/[^ ]|$/)
      const isSublist = /^\d/.test(container.label) && /^ {2,}[-*+] /.test(rest) && indent >= container.indent - 2
      if (indent < container.indent && rest.trim() && !isInCode && !isSublist) break
      rest = rest.slice(Math.min(indent, container.indent))
    }
    inside.push(container)
  }
  return { inside, rest }
}

/** Takes off the marks of the containers that a line begins. `isInParagraph` if the line could go on with one. */
export function begun({ inside, rest }: Stripped, isInParagraph: boolean): Stripped {
  if (inside.length >= MAX_DEPTH || RULE.test(rest)) return { inside, rest }
  if (QUOTE.test(rest)) return begun({ inside: [...inside, { type: 'quote' }], rest: rest.replace(QUOTE, '') }, false)
  const [marks, spaces = '', marker = '', box = ''] = ITEM.exec(rest) ?? []
  const depth = inside.filter(({ type }) => type === 'item').length
  const isIndentedCode = spaces.length > 3 && depth === 0
  // Neither a dash under a heading nor a sentence that ends in a year begins a list.
  const isProse = isInParagraph && (marks === rest || marker.length > 4)
  if (marks === undefined || isIndentedCode || isProse) return { inside, rest }
  const bullet = /\d/.test(marker) ? marker : BULLETS.charAt(depth % BULLETS.length)
  const indent = Math.max(marks.length - box.length, spaces.length + marker.length + 1)
  const item: Container = { type: 'item', indent, label: `${bullet} ${box}`, isDrawn: false }
  return begun({ inside: [...inside, item], rest: rest.slice(marks.length) }, false)
}

/** What is drawn to the left of a row. An item's label is there only until it `isDrawn`. */
export function marginOf(containers: readonly Container[]): Span[] {
  return containers.map((container) => {
    if (container.type === 'quote') return BAR
    return span(container.isDrawn ? ' '.repeat(container.label.length) : container.label)
  })
}
