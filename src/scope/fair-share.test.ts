import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { agentWith, never } from '../../test/support/runs.ts'
import { queueChore } from './index.ts'

const FLOOD = 300_000
const flooding = () => agentWith([{ text: Array(FLOOD).fill('a') }]).run('go')

test('replies that never pause still let the event loop turn, so a stop from outside reaches them all', async () => {
  const runs = Array.from({ length: 20 }, flooding)
  await nextTurn()
  for (const run of runs) run.stop()
  for (const { status, text } of await Promise.all(runs.map(({ result }) => result))) {
    expect([status, text.length < FLOOD]).toEqual(['stopped', true])
  }
})

test('a short reply ends beside a flood that came first', async () => {
  const flood = flooding()
  const short = await agentWith([{ text: Array(50).fill('b') }]).run('go').result
  flood.stop()
  expect([short.text, (await flood.result).status]).toEqual(['b'.repeat(50), 'stopped'])
})

test('fake timers hold up no reply', async () => {
  vi.useFakeTimers({ toFake: ['setImmediate', 'setTimeout'] })
  onTestFinished(() => vi.useRealTimers())
  const { text } = await agentWith([{ text: Array(5_000).fill('a') }]).run('go').result
  expect(text).toHaveLength(5_000)
})

test('chores begin in order, a few in each turn, and those that hang hold up no others', async () => {
  const begun = []
  for (let chore = 0; chore < 60; chore++) queueChore(() => begun.push(chore) && never())
  const last = new Promise((resolve) => queueChore(resolve))
  await nextTurn()
  expect(begun.length).toBeLessThan(20)
  await last
  expect(begun).toEqual([...Array(60).keys()])
})
