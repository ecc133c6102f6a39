import fc from 'fast-check'
import { expect, test } from 'vitest'
import { applyStreamedCalls, partialArguments } from './streamed-calls.ts'

test('reads every start of any arguments as a start of their text, and the whole as the whole', () => {
  const property = fc.property(fc.jsonValue({ maxDepth: 2 }), fc.string({ unit: 'binary' }), (first, content) => {
    const json = JSON.stringify({ first, content: `"\\\n\u0001${content}` })
    let seen = ''
    for (let end = 0; end <= json.length; end++) {
      const next = partialArguments(json.slice(0, end)).content ?? ''
      expect(next.startsWith(seen)).toBe(true)
      seen = next
    }
    expect(partialArguments(json.slice(0, -2))).toEqual(JSON.parse(json))
    expect(partialArguments(json)).toEqual(JSON.parse(json))
  })
  fc.assert(property, { seed: 1, numRuns: 25 })
})

test.each(['', 'not json', '[1,', '"text', '}{'])('finds no arguments in %j', (text) => {
  expect(partialArguments(text)).toEqual({})
})

const at = { messageId: 'm', partId: 'p', callId: 'c', name: 'write' }
const delta = (offset, text) => ({ type: 'tool-input-delta', ...at, offset, text })
const inSubAgent = (progress) => ({ type: 'tool-update', subAgent: true, progress })
const texts = (...events) => events.reduce(applyStreamedCalls, []).map(({ text }) => text)

test('joins repeated pieces once, and keeps no text whose start it missed', () => {
  expect(texts(delta(0, 'ab'), delta(0, 'ab'), delta(1, 'bc'))).toEqual(['abc'])
  expect(texts(delta(5, 'fg'))).toEqual([''])
})

test('drops a call that is whole, retried or cut off, but not when another sub-agent ends', () => {
  for (const type of ['tool-call', 'retry', 'step-finish']) {
    expect(texts(delta(0, 'a'), { type, ...at })).toEqual([])
    expect(texts(inSubAgent(delta(0, 'a')), inSubAgent({ type, ...at }))).toEqual([])
  }
  expect(texts(inSubAgent(delta(0, 'a')), inSubAgent({ type: 'finish' }))).toEqual(['a'])
})
