import { expect, test } from 'vitest'
import { interrupted, neverStarted } from './outcome.ts'

test.each(['it was taken over', 'it was taken over.'])('a cut call gives the reason "%s" one full stop', (reason) => {
  expect(neverStarted(reason).content).toMatch(/taken over\.$/)
  expect(interrupted(reason, '').content).toMatch(/taken over\.$/)
})
