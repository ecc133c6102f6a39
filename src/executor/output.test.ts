import { expect, test } from 'vitest'
import { CappedOutput, OUTPUT_LIMIT } from './output.ts'

test.each(['', 'x'])('capped output never holds half a character, with the padding %j', (padding) => {
  const output = new CappedOutput()
  for (const text of [padding, ...Array(100).fill('🧗'.repeat(1_000)), padding]) output.append(text)
  expect(output.toString().isWellFormed()).toBe(true)
  expect(output.toString().length).toBeLessThan(OUTPUT_LIMIT)
})
