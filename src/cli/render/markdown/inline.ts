import { characterEntities } from 'character-entities'
import type { MarkedToken, Token, Tokens } from 'marked'
import { clean } from '../../terminal/clean.ts'
import { expandTabs } from '../../terminal/layout.ts'
import { hasColour, type Style } from '../../terminal/style.ts'
import { plainText, type Span } from '../code/spans.ts'

const EMPHASES = {
  strong: { name: 'bold', mark: '**' },
  em: { name: 'italic', mark: '*' },
  del: { name: 'strikethrough', mark: '~~' },
} as const

/** The text of a paragraph, a heading or a cell. Without colour, the marks of emphasis and code stay. */
export function inlineSpans(tokens: readonly Token[], styles: readonly Style[] = []): Span[] {
  return (tokens as MarkedToken[]).flatMap((token, at): Span | Span[] => {
    if (isLiteral(token, tokens[at - 1]?.raw ?? '', tokens[at + 1]?.raw ?? '')) return safe(token.raw, styles)
    switch (token.type) {
      case 'strong':
      case 'em':
      case 'del': {
        // One tilde more often means "about" or a home folder.
        if (token.type === 'del' && !token.raw.startsWith('~~'))
          return [safe('~', styles), ...inlineSpans(token.tokens, styles), safe('~', styles)]
        const { name, mark } = EMPHASES[token.type]
        const marks = hasColour() ? [] : [safe(mark, styles)]
        return [...marks, ...inlineSpans(token.tokens, [...styles, name]), ...marks]
      }
      case 'codespan':
        return safe(hasColour() ? token.text : token.raw, [...styles, 'cyan'])
      case 'link':
      case 'image':
        return linkSpans(token, styles)
      case 'br':
        return safe('\n', styles)
      case 'escape':
        return safe(token.text, styles)
      case 'text':
        return safe(
          decode(token.text)
            .replace(/ *\n */g, '\n')
            .replace(/<br ?\/?>/gi, '\n'),
          styles,
        )
      default:
        return safe(token.raw, styles)
    }
  })
}

/** Whether marks more likely belong to the text, as in `__init__.py`, `2*3*4`, a glob or `C:\me\*.ts`. */
function isLiteral({ type, raw }: MarkedToken, before: string, after: string): boolean {
  if (type === 'strong') return /^__[a-z][a-z\d_]*__$/.test(raw)
  if (type === 'em') return (/[a-z\d]$/i.test(before) && /^[a-z\d]/i.test(after)) || /^\*[./]\S*\*$/.test(raw)
  return type === 'escape' && /\\[\w .-]+$/.test(before)
}

/** The address is always shown, so that a link cannot pass for another. */
function linkSpans(link: Tokens.Link | Tokens.Image, styles: readonly Style[]): Span[] {
  const label = inlineSpans(link.tokens, styles)
  const address = (text: string): Span => safe(text, [...styles, 'blue', 'underline'])
  if (!/^!?\[/.test(link.raw)) return [address(link.text)]
  const href = decode(link.href)
  if (plainText(label) === href || label.length === 0) return [address(href)]
  return [...label, safe(' (', styles), address(href), safe(')', styles)]
}

/** marked decodes numeric entities, and leaves the named ones to a browser. */
function decode(text: string): string {
  return text.replace(/&(\w+);/g, (entity, name: string) =>
    Object.hasOwn(characterEntities, name) ? (characterEntities[name] ?? entity) : entity,
  )
}

/** An entity such as `&#27;` can stand for a control character, so text is cleaned after it is decoded. */
function safe(text: string, styles: readonly Style[]): Span {
  return { text: expandTabs(clean(text)), styles }
}
