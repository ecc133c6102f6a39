import fc from 'fast-check'
import { expect, test } from 'vitest'
import { diffRows } from '../messages/index.ts'
import { unifiedDiffOfBytes } from './diff.ts'

const rowsOf = (before, after) => diffRows(unifiedDiffOfBytes('a', 'b', Buffer.from(before), Buffer.from(after)))
const shown = (rows) => rows.map(({ text, ending }) => [text, ending].join(' ').trim())
const latin1 = (text) => Buffer.from(text, 'latin1')

test.each([
  ['line endings', 'a\r\n', 'a\n', ['a CRLF', 'a LF']],
  ['a word in a file with CRLF', 'a\r\n', 'b\r\n', ['a', 'b']],
  ['the final newline', 'a\r\n', 'a', ['a', 'a', 'No newline at end of file']],
  ['a Latin-1 byte', latin1('caf\xe9\n'), latin1('caf\xe8\n'), ['caf\\xE9', 'caf\\xE8']],
  ['the encoding', latin1('caf\xe9\n'), 'café 💀\n', ['caf\\xE9', 'café 💀']],
])('shows a change of %s', (_, before, after, expected) => {
  expect(shown(rowsOf(before, after))).toEqual(expected)
})

test('gives changed rows for any two files that differ', () => {
  const file = fc.array(fc.constantFrom(10, 13, 97, 0xc3, 0xa9, 0xe9, 0xed, 0xb2, 0x80), { maxLength: 6 })
  const property = fc.property(file, file, (before, after) => {
    expect(rowsOf(before, after).length > 0).toBe(String(before) !== String(after))
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})
