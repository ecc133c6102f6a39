import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { applyPatch, parsePatch } from 'diff'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { callTool, scratchDir } from '../../../test/support/scratch.ts'
import { replaceText } from '../../workspace/edits/replace.ts'
import { patchOf } from './change.ts'
import { editTool } from './edit.ts'

const edit = editTool()

test.each([
  ['a missing final newline', 'a\nb', 'b', 'c', 'a\nc'],
  ['CRLF, given LF text', 'a\r\nb\r\nc\r\n', 'a\nb', 'a\nx\nb', 'a\r\nx\r\nb\r\nc\r\n'],
  ['LF, given CRLF text', 'a\nb\n', 'a\r\nb', 'x\r\ny', 'x\ny\n'],
  ['a BOM', '\uFEFFa\n', 'a', 'b', '\uFEFFb\n'],
  ['one BOM when the text has one too', '\uFEFFa\n', '\uFEFFa', '\uFEFFb', '\uFEFFb\n'],
  ['mixed endings', 'a\r\nb\nc\r\n', 'a\nb\nc', 'a\nB\nc', 'a\r\nB\nc\r\n'],
  [
    'a no-break space that it was sent as a space',
    'x\n1\u00A0kg of a\n',
    '1 kg of a',
    '1 kg of b',
    'x\n1\u00A0kg of b\n',
  ],
  ['curly quotes and dashes', '“it’s” – a', '"it\'s" - a', '"it\'s" - b', '“it’s” – b'],
  ['straight quotes that it was sent as curly ones', 'f("a", 1)', '“a”, 1', '“a”, 2', 'f("a", 2)'],
  ['invisible characters', '\u200Bé\u200B a\u200Bb c', 'ab c', 'ab d', '\u200Bé\u200B a\u200Bb d'],
  [
    'decomposed letters',
    '😀é 한 é a\r\nb'.normalize('NFD'),
    '한 é a\nb',
    '한 é c\nb',
    '😀é 한 é c\r\nb'.normalize('NFD'),
  ],
  ['composed letters', 'é a', 'e\u0301 a', 'e\u0301 b', 'é b'],
  ['a lookalike, where there is an exact match too', 'a\u00A0b a b', 'a b', 'c', 'a\u00A0b c'],
  ['a lookalike before a long rewrite', '1\u00A0a', '1 a', `1 ${'b'.repeat(1_100)}`, `1\u00A0${'b'.repeat(1_100)}`],
  ['dollar signs as they are', 'a', 'a', "$& $1 $$ $'", "$& $1 $$ $'"],
])('an edit keeps %s', async (_, before, oldText, newText, after) => {
  const dir = scratchDir({ f: before })
  await callTool(edit, dir, { path: 'f', oldText, newText })
  expect(readFileSync(join(dir, 'f'), 'utf8')).toBe(after)
})

test.each(
  [
    ['no match', 'abc', 'x', 'no-match', 'not found in f'],
    ['two matches', 'a\nb\na\n', 'a', 'ambiguous-match', 'lines 1 and 3'],
    ['overlapping matches', 'aaa', 'aa', 'ambiguous-match', 'more than once'],
    ['two lookalikes', 'a\u00A0b\na\u2009b', 'a b', 'ambiguous-match', 'lines 1 and 2'],
    ['a missing accent', 'a\u00A0x\u0301', 'a x', 'no-match', 'not found in f'],
    [
      'spaces for a tab',
      'x\n\ta',
      '    a',
      'no-match',
      'line 2 the file has 1 line break then 1 tab, where oldText has 4 spaces',
    ],
    ['a missed trailing space', 'x\na \nb', 'a\nb', 'no-match', 'line 2 the file has 1 space then 1 line break, where'],
    ['LF for a lone CR', 'a\rb', 'a\nb', 'no-match', '1 carriage return, where oldText has 1 line break'],
    ['a final newline that the file lacks', 'a', 'a\n', 'no-match', 'has none, where oldText has 1 line break'],
    ['line numbers', 'a\nb', '1\ta\n2\tb', 'no-match', 'Leave out the number'],
    ['nothing to change', 'new', 'new', 'no-change', 'the same'],
    ['Latin-1', Buffer.from('a café', 'latin1'), 'a ', 'not-utf8', 'not UTF-8'],
    ['UTF-16', Buffer.from('a b', 'utf16le'), 'a', 'not-utf8', 'not UTF-8'],
    ['half of an emoji', '😀', '\uD83D', 'not-utf8', 'surrogate'],
    ['a file over 10 MB', 'a'.padEnd(10 * 2 ** 20 + 1), 'a', 'too-large', '10 MB'],
  ].map(([name, ...rest]) => [name, rest]),
)('an edit with %s fails and changes nothing', async (_, row) => {
  const [before, oldText, code, words] = row
  const dir = scratchDir({ f: before })
  const editing = callTool(edit, dir, { path: 'f', oldText, newText: 'new' })
  await expect(editing).rejects.toMatchObject({ code, message: expect.stringContaining(words) })
  expect(readFileSync(join(dir, 'f')).equals(Buffer.from(before))).toBe(true)
})

test('replaceAll replaces every match, and the result holds the patch', async () => {
  const dir = scratchDir({ f: 'a\nb\na\n' })
  expect(await callTool(edit, dir, { path: 'f', oldText: 'a', newText: 'c', replaceAll: true })).toEqual({
    content: 'Updated f.',
    details: { path: 'f', patch: '--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n-a\n+c\n b\n-a\n+c\n' },
  })
  expect(readFileSync(join(dir, 'f'), 'utf8')).toBe('c\nb\nc\n')
})

test('replaceAll keeps the spelling of each lookalike, and the result says that the match was not exact', async () => {
  const dir = scratchDir({ f: '1\u00A0a 1\u2009a' })
  const { content } = await callTool(edit, dir, { path: 'f', oldText: '1 a', newText: '1 b', replaceAll: true })
  expect(content).toContain('only looks the same')
  expect(readFileSync(join(dir, 'f'), 'utf8')).toBe('1\u00A0b 1\u2009b')
})

test('a change to every line of a long file still has a patch that applies', () => {
  const [before, after] = ['old\n'.repeat(20_000), `${'new\n'.repeat(20_000)}end`]
  expect(applyPatch(before, patchOf({ path: 'f', before, after }))).toBe(after)
})

const textOf = (...units) => fc.string({ unit: fc.constantFrom('a', 'b', ' ', '\t', 'é', '😀', '$&', ...units) })
const seeded = { seed: 2, numRuns: 500 }

test('an edit is a plain replacement, in whichever style the file was saved', () => {
  const [text, bom, ending] = [textOf('\n'), fc.constantFrom('', '\uFEFF'), fc.constantFrom('\n', '\r\n')]
  fc.assert(
    fc.property(text, text, text, text, bom, ending, (head, old, newText, tail, bom, ending) => {
      const saved = (middle) => bom + `${head}\n${middle}${tail}`.replaceAll('\n', ending)
      const oldText = `<${old}>`
      expect(replaceText(saved(oldText), { path: 'f', oldText, newText })).toBe(saved(newText))
    }),
    seeded,
  )
})

test('in a file of mixed endings, an edit changes no byte outside its match', () => {
  const text = textOf('\n', '\r\n')
  fc.assert(
    fc.property(text, text, text, text, (head, old, fresh, tail) => {
      const [oldText, newText] = [`<${old}>`.replaceAll('\r', ''), `(${fresh})`.replaceAll('\r', '')]
      const after = replaceText(`${head}<${old}>${tail}`, { path: 'f', oldText, newText })
      expect(after.replace(/\(.*\)/s, (middle) => middle.replaceAll('\r', ''))).toBe(head + newText + tail)
    }),
    seeded,
  )
})

test('the patch of any change applies at the lines that it names', () => {
  const lines = textOf('\n', '\n', '\n', '\n', '\n', '\r\n')
  fc.assert(
    fc.property(lines, lines, lines, lines, (head, old, fresh, tail) => {
      const [before, after] = [old, fresh].map((middle) => head.repeat(3) + middle + tail.repeat(3))
      const patch = patchOf({ path: 'f', before, after })
      expect(applyPatch(before, patch, { autoConvertLineEndings: false })).toBe(after)
      for (const { oldStart, lines } of parsePatch(patch)[0].hunks) {
        const claimed = lines.filter((line) => /^[ -]/.test(line)).map((line) => line.slice(1))
        expect(before.split('\n').slice(oldStart - 1, oldStart - 1 + claimed.length)).toEqual(claimed)
      }
    }),
    seeded,
  )
})
