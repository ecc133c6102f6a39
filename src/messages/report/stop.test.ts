import { expect, test } from 'vitest'
import { causeText, replyWasCut } from './stop.ts'

const text = { type: 'text', text: 'I will' }
const call = { type: 'tool', status: 'skipped' }
const end = (reason) => ({ type: 'step-finish', reason })

test.each([
  ['that ended by itself', [text, end('stop')], false],
  ['stopped before any text', [end('interrupted')], true],
  ['stopped in its text', [{ ...text, interrupted: true }, end('interrupted')], true],
  ['stopped in text after a call', [call, { ...text, interrupted: true }, end('interrupted')], true],
  ["stopped after a provider's own call", [{ ...call, providerResult: {} }, end('interrupted')], true],
  ['whose calls a crash left open', [text, call, end('interrupted')], false],
])('tells whether a reply %s was cut', (_, parts, cut) => {
  expect(replyWasCut({ parts })).toBe(cut)
})

test("gives a stop's reason, unless it repeats the source", () => {
  expect(causeText()).toBe('')
  expect(causeText({ source: 'timeout', reason: '5 s' })).toBe(' by a timeout (5 s)')
  expect(causeText({ source: 'permission-breaker', reason: '3 denials' })).toBe(' after too many denials')
})
