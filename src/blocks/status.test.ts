import { expect, test } from 'vitest'
import { SessionStatusManager } from './status.ts'

test('holds only active sessions, and hands out copies', () => {
  const [statuses, busy] = [new SessionStatusManager(), { type: 'busy' }]
  for (const id of ['a', 'b']) statuses.set(id, busy)
  statuses.set('b', { type: 'idle' })
  for (const copy of [busy, statuses.get('a'), statuses.get('b'), statuses.list().get('a')]) copy.type = 'retry'
  expect([statuses.list(), statuses.get('b')]).toEqual([new Map([['a', { type: 'busy' }]]), { type: 'idle' }])
  statuses.reset()
  expect(statuses.list().size).toBe(0)
})
