import { once } from 'node:events'
import { expect, test } from 'vitest'
import { EventHub } from './hub.ts'

const send = (hub, n, sessionId = 's', type = 'text-delta') => hub.publish({ sessionId, event: { type, n } })

async function drain(subscription, into = []) {
  for await (const { event } of subscription) into.push(event.n)
  return into
}

test('a subscriber gets what matches, from the moment it subscribed', async () => {
  const hub = new EventHub()
  send(hub, 0)
  const all = [
    hub.subscribeAll(),
    hub.subscribeAll({ sessionId: 's' }),
    hub.subscribe(['finish']),
    hub.subscribe('finish', { sessionId: 't' }),
  ]
  send(hub, 1)
  send(hub, 2, 't', 'finish')
  send(hub, 3, 's', 'finish')
  hub.reset()
  send(hub, 4)
  expect(await Promise.all(all.map((each) => drain(each)))).toEqual([[1, 2, 3], [1, 3], [2, 3], [2]])
})

test('a callback gets frozen envelopes until it unsubscribes', () => {
  const [hub, got] = [new EventHub(), []]
  const stop = hub.subscribeCallback({ types: ['finish'], sessionId: 's', callback: (event) => got.push(event) })
  send(hub, 1)
  send(hub, 2, 's', 'finish')
  stop()
  send(hub, 3, 's', 'finish')
  expect(got).toEqual([{ id: expect.any(String), sessionId: 's', type: 'finish', event: { type: 'finish', n: 2 } }])
  expect(Object.isFrozen(got[0])).toBe(true)
})

test.each([() => JSON.parse('{'), () => Promise.reject(new Error('No.'))])(
  'a failing callback harms no other',
  async (fail) => {
    const [hub, got, warned] = [new EventHub(), [], once(process, 'warning')]
    hub.subscribeAllCallback(fail)
    hub.subscribeAllCallback(({ event }) => got.push(event.n))
    send(hub, 1)
    expect([got, (await warned)[0].name]).toEqual([[1], 'BelayWarning'])
  },
)

test('publishing and subscribing from a callback keep the order', () => {
  const [hub, early, late] = [new EventHub(), [], []]
  hub.subscribeAllCallback(({ event }) => {
    if (event.n !== 1) return
    send(hub, 2)
    hub.subscribeAllCallback(({ event }) => late.push(event.n))
    send(hub, 3)
  })
  hub.subscribeAllCallback(({ event }) => early.push(event.n))
  send(hub, 1)
  expect([early, late]).toEqual([[1, 2, 3], [3]])
})

test.each([(_, one) => one.return(), (hub, one) => hub.closeSubscription(one), (hub) => hub.reset()])(
  '%s ends a wait',
  async (end) => {
    const hub = new EventHub()
    const subscription = hub.subscribeAll()
    const waiting = subscription.next()
    end(hub, subscription)
    expect(await waiting).toEqual({ done: true, value: undefined })
  },
)

test('a reader that is thousands of events behind misses none', async () => {
  const [hub, numbers] = [new EventHub(), [...Array(10_000).keys()]]
  const subscription = hub.subscribeAll()
  const reading = drain(subscription)
  for (const n of numbers) send(hub, n)
  hub.closeSubscription(subscription)
  expect(await reading).toEqual(numbers)
})

test('an overflow ends the subscription with an error, after what was queued', async () => {
  const [hub, got] = [new EventHub({ maxQueued: 2 }), []]
  const subscription = hub.subscribeAll()
  for (const n of [1, 2, 3, 4]) send(hub, n)
  await expect(drain(subscription, got)).rejects.toMatchObject({ code: 'subscription-overflow' })
  expect(got).toEqual([1, 2])
})
