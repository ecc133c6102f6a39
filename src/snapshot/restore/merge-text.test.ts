import fc from 'fast-check'
import { expect, test } from 'vitest'
import { mergeText } from './merge-text.ts'

function merge(...texts) {
  const merged = mergeText(...texts.map((text) => Buffer.from(text.replaceAll(' ', '\n'))))
  return merged && [merged.bytes.toString().replaceAll('\n', ' '), merged.hunks.length]
}

test.each([
  ['adjacent lines', 'a b c ', 'A b c ', 'a B c ', ['A B c ', 0]],
  ['an insertion before a changed line', 'a b ', 'a x b ', 'a B ', ['a x B ', 0]],
  ['an insertion after a removed line', 'a b c ', 'a b x c ', 'a c ', ['a x c ', 0]],
  ['the same change twice', 'a b ', 'a B ', 'a B ', ['a B ', 0]],
  ['two insertions at one place', 'a b ', 'a x b ', 'a y b ', ['a y b ', 1]],
  ['an insertion inside a removed block', 'a b c d ', 'a b x c d ', 'a d ', ['a d ', 1]],
  ['one conflict among other changes', 'a b c d e ', 'A b c d E ', 'x b C d e ', ['x b C d E ', 1]],
  ['text after a line that loses its ending', 'a b ', 'a b c ', 'a b', ['a b', 1]],
  ['binary content', 'a ', 'a \0', 'b ', undefined],
])('merging %s', (_, base, ours, theirs, expected) => {
  expect(merge(base, ours, theirs)).toEqual(expected)
})

test('replacements of different lines always merge, with no line between them', () => {
  const property = fc.property(fc.array(fc.constantFrom('neither', 'ours', 'theirs')), (owners) => {
    const text = (...sides) => owners.map((owner, at) => `${sides.includes(owner) ? owner : 'base'}${at} `).join('')
    expect(merge(text(), text('ours'), text('theirs'))).toEqual([text('ours', 'theirs'), 0])
  })
  fc.assert(property, { seed: 14 })
})
