import fc from 'fast-check'
import { expect, test } from 'vitest'
import { exactPieces } from '../../web/state/exact.ts'

const shown = (text) =>
  exactPieces(text)
    .map((piece) => (piece.isMark ? `<${piece.text}>` : piece.text))
    .join('')

test.each([
  ['lines that hold only spaces', `a${'\n \t'.repeat(9)}\nb`, 'a\n<9 blank lines>\nb'],
  ['tabs', `a${'\t'.repeat(20)}b`, 'a<20 tabs>b'],
  ['other spaces', `a${'\u00a0'.repeat(500)}b\u3164\u2800`, 'a<U+00A0 × 500>b<U+3164><U+2800>'],
  ['a carriage return and an escape', 'a\rb\u001b[2K', 'a<U+000D>b<U+001B>[2K'],
  ['tag characters after an emoji', '👍\u{e0041}\u200d', '👍<U+E0041><U+200D>'],
])('marks %s', (_, text, expected) => {
  expect(shown(text)).toBe(expected)
})

test('leaves ordinary code, CRLF, emoji and other scripts as they are', () => {
  const text = `if (a) {\r\n\r\n\n${' '.repeat(32)}b('👩🏽‍💻 ❤️ é 日本語 שלום')\n\t\t}`
  expect(shown(text)).toBe(text)
})

test('keeps every visible character in order, and leaves no long blank stretch', () => {
  const run = fc.tuple(fc.constantFrom('a', 'b', ' ', '\t', '\n', '\r\n', '\u200b'), fc.nat(60))
  const property = fc.property(fc.array(run), (runs) => {
    const text = runs.map(([unit, times]) => unit.repeat(times)).join('')
    const plain = exactPieces(text)
      .map((piece) => (piece.isMark ? '|' : piece.text))
      .join('')
    expect(plain.replace(/[^ab]/g, '')).toBe(text.replace(/[^ab]/g, ''))
    expect(plain).not.toMatch(/\u200b|[ \t]{41}|(\n\s*){5}/)
  })
  fc.assert(property, { seed: 1 })
})
