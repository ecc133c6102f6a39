import { expect, test } from 'vitest'
import { newId } from './ids.ts'

test('ids sort by their creation, and each ends in fresh random digits', () => {
  const ids = Array.from({ length: 2_000 }, () => newId('msg'))
  expect(ids.filter((id) => !/^msg_[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/.test(id))).toEqual([])
  expect(ids.toSorted()).toEqual(ids)
  // These are 32 random bits, so a rare pair may agree.
  expect(new Set(ids.map((id) => id.slice(-8))).size).toBeGreaterThan(1_990)
})
