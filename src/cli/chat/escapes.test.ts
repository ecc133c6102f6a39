import { expect, test } from 'vitest'
import { Escapes } from './escapes.ts'

test('only two presses that stop nothing, and follow no stop closely, rewind', () => {
  const rewinds = (...presses) => {
    const escapes = new Escapes()
    return presses.map(([hasUse, at]) => escapes.press(hasUse, at)).lastIndexOf(true)
  }
  const [stop, idle] = [(at) => [true, at], (at) => [false, at]]
  expect(rewinds(idle(0), idle(0))).toBe(1)
  expect(rewinds(stop(0), idle(5_000))).toBe(-1)
  expect(rewinds(idle(0), stop(100), idle(5_000))).toBe(-1)
  expect(rewinds(stop(0), idle(600), idle(1_200), idle(1_800))).toBe(-1)
  expect(rewinds(stop(0), idle(5_000), idle(5_100))).toBe(2)
})
