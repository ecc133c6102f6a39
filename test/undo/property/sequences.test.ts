import { expect, test } from 'vitest'
import { failuresIn } from './harness.ts'

test('an undo leaves no change unnamed and loses nothing of a person, in random sequences', async () => {
  const failures = []
  for await (const { text } of failuresIn(0, Number(process.env.PROPERTY_RUNS ?? 30), 'compare')) failures.push(text)
  expect(failures.join('\n\n')).toBe('')
}, 900_000)
