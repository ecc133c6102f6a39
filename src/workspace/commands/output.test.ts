import fc from 'fast-check'
import { expect, test } from 'vitest'
import { scratchDir } from '../../../test/support/scratch.ts'
import { OutputWriter, readOutput } from './output.ts'

test('pages hold whole characters, and join up to the end of what was written', () => {
  const piece = fc.tuple(fc.constantFrom('a', '😀', 'é\0😀'), fc.integer({ min: 1, max: 150_000 }))
  const check = (pieces, from) => {
    const folder = scratchDir()
    const writer = new OutputWriter(folder)
    const texts = pieces.map(([text, count]) => text.repeat(count))
    for (const text of texts) {
      writer.append(text)
      writer.flush()
    }
    const whole = texts.join('')
    let page = readOutput(folder, from)
    expect(page.length).toBe(whole.length)
    expect(page.start).toBeLessThanOrEqual(Math.max(from, whole.length - 500_000) + 1)
    for (; page.text; page = readOutput(folder, page.start + page.text.length)) {
      expect(page.text === whole.slice(page.start, page.start + page.text.length)).toBe(true)
      expect(/\p{Surrogate}/u.test(page.text)).toBe(false)
    }
    expect(page.start).toBe(Math.max(from, whole.length))
  }
  fc.assert(fc.property(fc.array(piece, { maxLength: 8 }), fc.nat(300_000), check), { seed: 1, numRuns: 30 })
})
