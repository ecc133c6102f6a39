import { expect, test } from 'vitest'
import { NO_USAGE } from '../usage.ts'
import { count, revealed, usageLine, visible, withoutControls } from './words.ts'

test('a count has its noun in the plural, and a separator for thousands', () => {
  expect([0, 1, 999, 1_200].map((amount) => count(amount, 'file'))).toEqual([
    '0 files',
    '1 file',
    '999 files',
    '1,200 files',
  ])
})

test('the line of tokens says where they were not all reported', () => {
  const usage = { ...NO_USAGE, inputTokens: 1_200, outputTokens: 45 }
  expect(usageLine({ ...usage, cacheReadTokens: 800 })).toBe('Tokens: 1,200 in (800 cached), 45 out')
  expect(usageLine({ ...usage, incomplete: true })).toBe('Tokens: incomplete, at least 1,200 in, 45 out')
  expect(usageLine({ ...NO_USAGE, incomplete: true })).toBe('Tokens: incomplete, none were reported')
})

test('characters that hide or reorder text are spelled out, and emoji stay whole', () => {
  const text = 'a\r\x1b\u202eb\u200b\u{e0041}\t👩‍💻\n'
  expect(withoutControls(text)).toBe('ab\u200b\u{e0041}\t👩‍💻\n')
  expect(visible(text)).toBe('a\\u000d\\u001b\\u202eb\u200b\u{e0041}\t👩‍💻\n')
  expect(revealed(text)).toBe('a\\u000d\\u001b\\u202eb\\u200b\\udb40\\udc41\t👩‍💻\n')
})
