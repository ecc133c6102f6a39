import { createRequire } from 'node:module'
import type { HLJSApi } from 'highlight.js'
import { hasColour, type Style } from '../../terminal/style.ts'
import { EMBEDDED, grammarName } from './languages.ts'
import { type Span, span, splitLines } from './spans.ts'

/** Some grammars take quadratic time, so a longer line, as in a minified file, stays plain. */
const MAX_LINE_LENGTH = 1_000
/** How much of an unfinished comment or string is read again with each of its lines. */
const MAX_CONTEXT_LENGTH = 2_000
/** In these grammars a line's meaning depends on the braces or tags around it. */
const NESTED = ['css', 'scss', 'less', 'xml']
const NESTED_CONTEXT_LENGTH = 500

/** The terminal's own colours suit its theme. Red and green are left to mean removed and added. */
const SCOPES: [Style, string][] = [
  ['magenta', 'keyword doctag name selector-tag template-tag bullet'],
  ['yellow', 'string regexp link code'],
  ['cyan', 'number literal built_in type symbol variable template-variable selector-class selector-id'],
  ['blue', 'title section attr attribute'],
  ['dim', 'comment quote meta'],
  ['green', 'addition'],
  ['red', 'deletion'],
]
const STYLES = new Map(SCOPES.flatMap(([name, scopes]) => scopes.split(' ').map((scope) => [`hljs-${scope}`, name])))
const ESCAPED: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#x27;': "'" }

// The highlighter and each grammar load at their first use. They load synchronously, so no output can overtake another.
const require = createRequire(import.meta.url)
const highlighter = (): HLJSApi => require('highlight.js/lib/core')

/** Colours code a line at a time. It remembers the lines of a comment or a string that is still open. */
export class LineHighlighter {
  readonly #grammar: string | undefined
  #context = ''

  /** `language` is a name or an extension. Code in an unknown language stays plain. */
  constructor(language: string) {
    const name = hasColour() ? grammarName(language) : undefined
    this.#grammar = name && load(name) ? name : undefined
  }

  /** Colours the next line. */
  next(line: string): Span[] {
    const { spans, context } = this.#read(line)
    this.#context = context
    return spans
  }

  /** Colours a line that is not finished, and forgets it. */
  peek(line: string): Span[] {
    return this.#read(line).spans
  }

  #read(line: string): { spans: Span[]; context: string } {
    const language = this.#grammar
    if (!language || line.length > MAX_LINE_LENGTH) return { spans: [span(line)], context: '' }
    const code = `${this.#context}${line}\n`
    const spans = spansOf(highlighter().highlight(code, { language, ignoreIllegals: true }).value)
    const isOpen = Boolean(spans.at(-1)?.styles.length)
    const isNested = NESTED.includes(language) && line !== '}'
    const limit = isOpen ? MAX_CONTEXT_LENGTH : isNested ? NESTED_CONTEXT_LENGTH : 0
    // Of a very long comment or string, the first line is enough to say what it is.
    const shortened = isOpen ? code.slice(0, code.indexOf('\n') + 1) : ''
    return { spans: splitLines(spans).at(-2) ?? [], context: code.length <= limit ? code : shortened }
  }
}

/** Gives false if there is no such grammar. */
function load(name: string): boolean {
  if (highlighter().listLanguages().includes(name)) return true
  try {
    highlighter().registerLanguage(name, require(`highlight.js/lib/languages/${name}`))
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') return false
    throw error
  }
  EMBEDDED[name]?.forEach(load)
  return true
}

/** Reads highlight.js's output, which has only nested `span` elements and escaped text. */
function spansOf(html: string): Span[] {
  const open: (Style | undefined)[] = []
  const spans: Span[] = []
  for (const [, scope, text] of html.matchAll(/<span class="([^" ]*)[^>]*>|<\/span>|([^<]+)/g)) {
    if (scope !== undefined) open.push(STYLES.get(scope) ?? open.at(-1))
    else if (text === undefined) open.pop()
    else {
      const name = open.at(-1)
      spans.push({ text: text.replace(/&[^;]+;/g, (entity) => ESCAPED[entity] ?? entity), styles: name ? [name] : [] })
    }
  }
  return spans
}
