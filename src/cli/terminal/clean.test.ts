import fc from 'fast-check'
import { expect, it } from 'vitest'
import { visible } from '../../messages/index.ts'
import { clean, outputLines } from './clean.ts'

const pieces = fc.constantFrom('\x1b', '[', ']', '31m', '2J', '0;', '\x07', '\x9b', '\r', '\b', '\\', 'a', '日', '\n')
const noisy = fc.array(pieces, { maxLength: 30 }).map((list) => list.join(''))
const check = (holds) => fc.assert(fc.property(noisy, holds), { seed: 1 })

it('leaves no control character but newline', () => {
  check((text) => !/\p{Control}/u.test(clean(text).replaceAll('\n', '')))
})

it('spells control characters out without changing what JSON means', () => {
  check((text) => {
    const line = visible(JSON.stringify(text))
    return JSON.parse(line) === text && !/\p{Control}/u.test(line)
  })
})

it('keeps the last form of a progress bar, and lines that end in CRLF', () => {
  expect(outputLines('10%\r\x1b[K100%\r\n\r\ndone\r\n')).toEqual(['100%', 'done'])
})
