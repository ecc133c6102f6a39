import { expect, test } from 'vitest'
import { causeText, replyWasCut, reportStop, stopSentences } from './stop.ts'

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

const step = (...parts) => ({ role: 'assistant', parts: [...parts, end('tool-calls')] })
const ended = (status, rest) => ({ type: 'tool', status, ...rest })
const said = (steps, commands) => stopSentences(reportStop(steps, { status: 'stopped' }, commands)).join(' ')

test('counts the calls of every step of a sub-agent, at any depth, and denied calls', () => {
  const inner = ended('succeeded', { transcript: [step(ended('failed'))] })
  const transcript = [step(ended('succeeded'), ended('denied')), step(inner), step(ended('pending'))]
  expect(said([step(ended('denied')), step(ended('aborted', { transcript }))])).toBe(
    '2 calls finished. 1 call failed. 2 calls were denied. 1 call may have partly run. 1 call never started.',
  )
})

test('calls a background command finished only once it is known to have ended', () => {
  const steps = [step(ended('succeeded', { args: { background: true }, details: { id: 'a' } }))]
  expect(said(steps, [{ id: 'a', running: true }])).toBe('1 background command is still running.')
  expect(said(steps, [])).toBe('1 background command was started.')
  expect(said(steps)).toBe('1 background command was started.')
  expect(
    said(steps, [
      { id: 'a', running: false },
      { id: 'b', running: true },
    ]),
  ).toBe('1 call finished.')
})
