import { stripVTControlCharacters } from 'node:util'
import fc from 'fast-check'
import stringWidth from 'string-width'
import { describe, expect, it, vi } from 'vitest'
import * as parser from './parse.ts'
import { MarkdownStream } from './stream.ts'

vi.mock('../../terminal/style.ts', async () => {
  const { styleText } = await import('node:util')
  return { hasColour: () => true, style: (name, text) => styleText(name, text, { validateStream: false }) }
})

function rowsOf(chunks, columns = 40, { previews = false } = {}) {
  const stream = new MarkdownStream()
  const rows = chunks.flatMap((chunk) => {
    if (previews) stream.preview(columns)
    return stream.write(chunk, columns)
  })
  return [...rows, ...stream.end(columns)]
}

const styled = (text, columns?) => rowsOf([text], columns).join('\n')
const shown = (text, columns?) => stripVTControlCharacters(styled(text, columns))
const numbered = (count, each) => Array.from({ length: count }, (_, at) => each(at)).join('')
const RULE = '─'.repeat(32)

describe('rendered Markdown', () => {
  it.each([
    ['headings', '# One\nTwo\n---\n\n\n\ntext', 'One\nTwo\n\ntext'],
    ['emphasis', '**a** *b* ~~c~~ `d*e*` \\* snake_case_name ~/x~', 'a b c d*e* * snake_case_name ~/x~'],
    ['names that look like emphasis', '__init__.py, 2*3*4, __two words__', '__init__.py, 2*3*4, two words'],
    ['paths that look like markup', 'C:\\me\\*.ts and\na/*/*.ts', 'C:\\me\\*.ts and\na/*/*.ts'],
    ['bullets that are indented too little', '1. a\n  - b\n  - c\n2. d\n- e', '1. a\n   ◦ b\n   ◦ c\n2. d\n• e'],
    ['entities and tags', 'a &lt; b &amp;&amp; Array<T> `&lt;` &constructor;', 'a < b && Array<T> &lt; &constructor;'],
    ['links', '[docs](http://a.b) <http://c.d>\n![cat](e.png)', 'docs (http://a.b) http://c.d\ncat (e.png)'],
    ['a definition', '[a][1]\n\n[1]: http://a.b', '[a][1]\n\n[1]: http://a.b'],
    [
      'nested lists',
      '1. a\n   - b\n\t- c\n\n   d\n10. [x] e\n-\n- f',
      '1. a\n   ◦ b\n   ◦ c\n\n   d\n10. [x] e\n• \n• f',
    ],
    ['Japanese', `ab ${'日本語'.repeat(8)}`, `ab ${'日本語'.repeat(6)}\n日本語日本語`],
    ['an endless run of spaces', `a${' '.repeat(100_000)}b`, 'a\nb'],
    ['a wrapped item', `- ${'word '.repeat(9)}`, `• ${'word '.repeat(7).trim()}\n  word word`],
    ['quotes', '> a\n>\n> > - b\n\nc', '│ a\n│\n│ │ • b\n\nc'],
    ['a rule', 'a\n\n* * *\r\nb\r\n', `a\n\n${RULE}\nb`],
    ['a year at the start of a line', 'born in\n1990. Yes', 'born in\n1990. Yes'],
    [
      'a table',
      'x\n| a | b |\n|---|--:|\n| 日本 | 10 |',
      'x\n┌──────┬────┐\n│ a    │  b │\n├──────┼────┤\n│ 日本 │ 10 │\n└──────┴────┘',
    ],
  ])('shows %s', (_, source, expected) => {
    expect(shown(source)).toBe(expected)
  })

  it('gives code exactly, with no margin and no wrapping, also inside a list or when it is left open', () => {
    const code = ['all:', `\techo ${'**x** '.repeat(90)}`, '', '  ```', '- &lt;']
    const source = `1. Run:\n   \`\`\`\`make\n${code.map((line) => `   ${line}\n`).join('')}`
    const expected = ['1. Run:', '── make '.padEnd(32, '─'), ...code, RULE]
    expect(shown(source).split('\n')).toEqual(expected)
    expect(shown(`${source}   \`\`\`\`\n2. Done`).split('\n')).toEqual([...expected, '2. Done'])
  })

  it('highlights code, also in the middle of a long comment, and leaves an unknown language plain', () => {
    const rows = rowsOf([`\`\`\`ts\n/*\n${'const a\n'.repeat(300)}*/\nconst b`])
    expect(new Set(rows.slice(2, 302))).toEqual(new Set(['\x1b[2mconst a\x1b[22m']))
    expect(rows.at(-2)).toBe('\x1b[35mconst\x1b[39m b')
    for (const name of ['nonsense', '../core', 'constructor']) expect(rowsOf([`\`\`\`${name}\nif x`])[1]).toBe('if x')
  })

  it('wraps the cells of a wide table, and lists the rows of one with too many columns', () => {
    const table = `| name | about |\n|-|-|\n| a | ${'many words '.repeat(12)}|\n| b | c |`
    const rows = shown(table).split('\n')
    expect(new Set(rows.map((row) => stringWidth(row)))).toEqual(new Set([40]))
    expect(rows.join().match(/many|words/g)).toHaveLength(24)
    expect(shown(table, 16)).toMatch(/^name: a\nabout: many\n.*\n\nname: b\nabout: c$/s)
  })

  it('keeps a bar in a cell that was meant as text', () => {
    expect(shown('|a|b|\n|-|-|\n|`x | y`|z|\n|1|2|3|')).toContain('│ x | y │ z   │\n│ 1     │ 2|3 │')
  })

  it('wraps a long paragraph as if it had come whole, and keeps its emphasis', () => {
    const rows = shown(numbered(1200, (at) => (at % 3 ? 'word ' : '**bold bold** '))).split('\n')
    expect(new Set(rows.map(({ length }) => length))).toEqual(new Set([39]))
    expect(rows).toHaveLength(200)
  })

  it('lets no escape sequence through, however it is spelled', () => {
    const ways = ['\x1b]2;x\x07', '\x1b[8m', '&#27;[8m', '&#x1b;&#91;8m', '&#155;8m', '&#x202e;', '&#13;']
    for (const way of ways) {
      const source = `# ${way}\n${way} [${way}](${way})\n\n|${way}|\n|-|\n|${way}|\n\n    ${way}\n\`\`\`${way}\n${way}`
      expect(
        styled(source)
          .replaceAll('\x1b[8m', '\x07')
          .replace(/\p{Cc}\[\d+m|\n/gu, ''),
      ).not.toMatch(/[\p{Cc}\u202e]/u)
    }
  })

  const marks = [
    '\n',
    '\n',
    '\n\n',
    ' ',
    '  ',
    '\t',
    '- ',
    '1. ',
    '> ',
    '# ',
    '```',
    '```js\n',
    '**',
    '*',
    '`',
    '|',
    '---',
  ]
  const others = [
    '[a](b)',
    '\n|a|b|\n|-|-|\n',
    '&#27;',
    '\x1b[1m',
    '\r\n',
    '😀',
    '日本語'.repeat(90),
    'so on '.repeat(70),
  ]
  const pieces = fc.array(fc.constantFrom(...marks, ...others), { maxLength: 40, size: 'max' })

  it('gives the same rows wherever the chunks are cut, and whenever it is previewed', () => {
    const cuts = fc.array(fc.nat(), { maxLength: 12 })
    fc.assert(
      fc.property(pieces, cuts, (parts, points) => {
        const text = parts.join('')
        const starts = [0, ...points.map((at) => at % (text.length + 1)).sort((a, b) => a - b)]
        const chunks = starts.map((start, index) => text.slice(start, starts[index + 1]))
        expect(rowsOf(chunks, 40, { previews: true })).toEqual(rowsOf([text]))
      }),
      { seed: 1, numRuns: 150 },
    )
  })

  it('shows every word once and in order, wherever the text is stopped', () => {
    fc.assert(
      fc.property(pieces, (parts) => {
        const text = parts.map((part, at) => (at % 2 ? `${part}w${at}.` : part)).join('')
        expect(shown(text, 2000).match(/w\d+\./g)).toEqual(text.match(/w\d+\./g))
      }),
      { seed: 1, numRuns: 300 },
    )
  })

  it.each([
    ['paragraph', '', 'some words '],
    ['paragraph without spaces', '', '0123456789'],
    ['paragraph of short lines', '', 'a line\n'],
    ['nested list', '- top\n', '  - item\n'],
    ['table', '|a|b|\n|-|-|\n', `|${'x'.repeat(60)}|2|\n`],
    ['table without outer bars', 'a|b\n-|-\n', `${'x'.repeat(60)}|2\n`],
    ['block of indented code', 'a\n\n', '    code\n'],
  ])('parses a long %s in linear time, and draws it before its end', (_, start, unit) => {
    const parse = vi.spyOn(parser, 'parse')
    const work = (count) => {
      parse.mockClear()
      const { length } = new MarkdownStream().write(start + unit.repeat(count), 80)
      return { rows: length, parsed: parse.mock.calls.reduce((sum, [source]) => sum + source.length, 0) }
    }
    const [short, long] = [work(600), work(1800)]
    expect(long.parsed).toBeGreaterThan(0)
    expect(long.parsed).toBeLessThan(5 * short.parsed)
    expect(long.rows).toBeGreaterThan(2 * short.rows)
  })
})
