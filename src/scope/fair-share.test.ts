import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { agentWith } from '../../test/support/runs.ts'
import { CROWD } from './index.ts'

const FLOOD = 300_000
const text = Array(FLOOD).fill('a')
const flooding = () => agentWith([{ text }]).run('go')

/** Replies that stay open and silent until the test ends. */
async function crowd(count = CROWD) {
  const runs = Array.from({ length: count }, () => agentWith([{ hold: true }]).run('go'))
  onTestFinished(() => Promise.all(runs.map((run) => run[Symbol.asyncDispose]())))
  await nextTurn()
}

test('a reply that is not in a crowd never waits, so a connection that breaks later takes nothing from it', async () => {
  await crowd(CROWD - 2)
  const { result } = flooding()
  expect((await Promise.race([result, nextTurn()]))?.status).toBe('completed')
})

test('replies that never pause still let the event loop turn, so a stop from outside reaches them all', async () => {
  const runs = Array.from({ length: CROWD }, flooding)
  await nextTurn()
  for (const run of runs) run.stop()
  for (const { status, text } of await Promise.all(runs.map(({ result }) => result))) {
    expect([status, text.length < FLOOD]).toEqual(['stopped', true])
  }
})

test('a short reply ends beside a flood that came first', async () => {
  await crowd()
  const flood = flooding()
  const short = await agentWith([{ text: Array(50).fill('b') }]).run('go').result
  flood.stop()
  expect([short.text, (await flood.result).status]).toEqual(['b'.repeat(50), 'stopped'])
})

test('fake timers hold up no reply', async () => {
  await crowd()
  vi.useFakeTimers({ toFake: ['setImmediate', 'setTimeout'] })
  onTestFinished(() => vi.useRealTimers())
  const { text } = await agentWith([{ text: Array(50_000).fill('a') }]).run('go').result
  expect(text).toHaveLength(50_000)
})
