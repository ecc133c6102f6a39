import fc from 'fast-check'
import { expect, test } from 'vitest'
import { applyEvent, textOf } from './index.ts'

const start = { type: 'step-start', messageId: 'm', createdAt: 0, step: 1, part: { id: 's', type: 'step-start' } }
const call = { messageId: 'm', partId: 'p', callId: 'c', name: 'tool' }

test('deltas that overlap or repeat add nothing twice', () => {
  const chunks = fc.array(fc.record({ text: fc.string({ minLength: 1 }), back: fc.nat(20) }))
  const property = fc.property(chunks, (chunks) => {
    let whole = ''
    let messages = applyEvent([], start)
    for (const { text, back } of chunks) {
      const offset = Math.max(0, whole.length - back)
      whole += text
      const delta = { type: 'text-delta', messageId: 'm', partId: 't', offset, text: whole.slice(offset) }
      messages = applyEvent(applyEvent(messages, delta), delta)
    }
    expect(textOf(messages[0])).toBe(whole)
  })
  fc.assert(property, { seed: 1 })
})

test('a finished call is not changed by late events, and the input is never mutated', () => {
  const events = [
    start,
    { type: 'tool-call', ...call, args: {} },
    { type: 'tool-end', ...call, status: 'succeeded', content: 'done', terminate: false },
  ]
  const messages = events.reduce((messages, event) => Object.freeze(applyEvent(messages, event)), [])
  for (const late of [events[1], { type: 'tool-start', ...call }, { type: 'tool-update', ...call, progress: 'x' }]) {
    expect(applyEvent(messages, late)).toBe(messages)
  }
  expect(messages[0].parts[1]).toMatchObject({ status: 'succeeded', content: 'done' })
})
