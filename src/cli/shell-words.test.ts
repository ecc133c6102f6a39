import { expect, test } from 'vitest'
import { wordsOf } from './shell-words.ts'

test('splits words as a shell does, and refuses an open quote', () => {
  expect(wordsOf(String.raw` a "b c" --keep='d "e' f\ g "" `)).toEqual(['a', 'b c', '--keep=d "e', 'f g', ''])
  expect(() => wordsOf("it's")).toThrow('not closed')
})
