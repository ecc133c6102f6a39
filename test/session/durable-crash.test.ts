import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createRuntime } from 'belay-agent/session'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { callsOf } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startHost } from '../support/sessions.ts'
import { refundAgent } from './fixtures/refunds.mjs'

const refund = (order) => ({ name: 'refund', args: { order } })
const helper = (...calls) => ({ name: 'helper', args: { prompt: JSON.stringify(calls) } })
const refundsIn = (messages) =>
  callsOf(messages).flatMap((call) => (call.name === 'refund' ? call : refundsIn(call.transcript ?? [])))

/**
 * Has a process approve the calls and die at a point. Another then answers what is still open, and asks again for each
 * refund that did not succeed. Returns how many points the first passed, if it lived.
 */
async function crashAt(killAt, calls, orders) {
  const dataDir = scratchDir({ ledger: '' })
  const [ledger, database] = [join(dataDir, 'ledger'), join(dataDir, 'sessions.db')]
  await using runtime = await createRuntime({ agent: refundAgent(ledger), dataDir })
  const session = await runtime.createSession({ id: 's' })
  await (await session.prompt(JSON.stringify(calls))).result
  const { seen, closed } = startHost('test/session/fixtures/approver.mjs', { database, ledger, killAt })
  await closed

  async function approveAll() {
    const [pending] = await session.pendingPermissions()
    if (pending) return (await session.replyPermission(pending.requestId, { reply: 'allow' })).result.then(approveAll)
    expect(await session.status()).toEqual({ type: 'idle' })
    return refundsIn(await session.messages())
  }
  const attempts = () => readFileSync(ledger, 'utf8').split('\n').filter(Boolean).map(JSON.parse)

  const first = await approveAll()
  expect(first).not.toEqual([])
  // Only a call that the process had begun is lost to the crash. Any other still runs, without a new prompt.
  expect(first.filter(({ status }) => status !== 'succeeded').length).toBeLessThanOrEqual(1)
  for (const { callId, status } of first) {
    const count = attempts().filter((attempt) => attempt.callId === callId).length
    expect({ succeeded: [1], aborted: [0, 1] }[status]).toContain(count)
  }
  const missing = orders.filter(
    (order) => !first.some((call) => call.args.order === order && call.status === 'succeeded'),
  )
  if (missing.length > 0) await (await session.prompt(JSON.stringify(missing.map(refund)))).result
  await approveAll()
  // No call has run twice. With the order as its key, a payment service has refunded each exactly once.
  expect(new Set(attempts().map(({ callId }) => callId)).size).toBe(attempts().length)
  expect([...new Set(attempts().map(({ order }) => order))].sort()).toEqual(orders)
  return seen.at(-1)?.points
}

test('kill -9 at each point of a resumed approval runs no call twice, and loses no question', async () => {
  const points = await crashAt(0, [refund(1)], [1])
  expect(points).toBeGreaterThan(10)
  for (let killAt = 1; killAt <= points; killAt++) await crashAt(killAt, [refund(1)], [1])
})

test('the same holds with several calls, sub-agents, and answers that come out of order', async () => {
  const shapes = [[refund(1), refund(2)], [helper(refund(1), refund(2))], [helper(refund(1)), refund(2)]]
  const property = fc.asyncProperty(
    fc.constantFrom(...shapes),
    fc.integer({ min: 1, max: 45 }),
    async (calls, killAt) => {
      await crashAt(killAt, calls, [1, 2])
    },
  )
  await fc.assert(property, {
    seed: 18,
    numRuns: Number(process.env.PROPERTY_RUNS ?? 10),
    endOnFailure: true,
    unbiased: true,
  })
})
