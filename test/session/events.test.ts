import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { agentTool, applyEvent } from '../../src/exports/core.ts'
import { SqliteStore } from '../../src/exports/session.ts'
import { agentWith, calling, eventsOf, tool, until } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { byPrompt, startRuntime, startSession } from '../support/sessions.ts'

const printer = tool('printer', async (_, { update }) => {
  for (const line of 'abc') update(await sleep(2, line))
  return 'printed'
})
const child = agentTool(agentWith(byPrompt({ work: calling('printer') }), { tools: [printer] }), { description: '' })
const work = {
  text: 'one two three four',
  everyMs: 2,
  calls: [{ name: 'printer' }, { name: 'agent', args: { prompt: 'work' } }],
}
const agent = agentWith(byPrompt({ work }), { tools: [printer, child] })

test.each(['the same', 'another'])(
  'a follower in %s runtime that leaves and returns anywhere ends with the stored state',
  async (where) => {
    const dataDir = scratchDir()
    const runtime = await startRuntime(agent, { dataDir })
    const watcher = where === 'another' ? await startRuntime(agent, { dataDir }) : runtime
    const property = fc.asyncProperty(fc.nat(30), fc.integer({ min: 2, max: 15 }), async (joinAt, stay) => {
      const session = await runtime.createSession()
      const followed = await watcher.openSession(session.id)
      await (await session.prompt('earlier')).result
      const run = await session.prompt('work')
      let count = 0
      for await (const _ of run) if (count++ >= joinAt) break

      let messages = []
      const ids = []
      while (!messages.at(2)?.outcome) {
        let left = stay
        for await (const event of followed.events({ after: ids.at(-1) })) {
          messages = applyEvent(messages, event)
          if (event.id !== undefined) ids.push(event.id)
          if (--left === 0 || messages.at(2)?.outcome) break
        }
      }
      expect(messages).toEqual((await run.result).messages)
      expect(messages).toEqual(await session.messages())
      expect(ids).toEqual([...new Set(ids)].sort((a, b) => a - b))
    })
    await fc.assert(property, { seed: 7, numRuns: 10, endOnFailure: true })
  },
)

test('a follower that reads late misses no delta and no status, and ends when the runtime closes', async () => {
  const words = Array.from({ length: 3_000 }, (_, n) => `${n} `)
  const { runtime, session } = await startSession(agentWith([{ text: words }]))
  const events = session.events()
  await (await session.prompt('go')).result
  const seen = []
  for await (const event of events) {
    seen.push(event)
    if (event.status?.type === 'idle' && event.type === 'session.status') void runtime.close()
  }
  expect(seen.filter(({ type }) => type === 'text-delta').map(({ text }) => text)).toEqual(words)
  expect(seen.filter(({ type }) => type === 'session.status').map(({ status }) => status.type)).toEqual([
    'busy',
    'idle',
  ])
})

test.each([1, 9e14])('a follower whose id %d is not in the log gets the messages afresh', async (after) => {
  const { session } = await startSession(agent)
  for (const text of 'abcd') await (await session.prompt(text)).result
  const { value } = await session.events({ after }).next()
  expect(value).toMatchObject({ type: 'session.messages', messages: await session.messages() })
})

test('followers hear of waiting prompts, and end on their signal or with their session', async () => {
  const { runtime, session } = await startSession(agentWith([{ hold: true }]))
  const controller = new AbortController()
  const [signalled, plain] = [eventsOf(session.events({ signal: controller.signal })), eventsOf(session.events())]
  await session.prompt('go')
  await session.prompt('later', { whenBusy: 'queue' })
  expect((await until(session.events(), 'session.updated')).waiting).toMatchObject([{ input: 'later', state: 'queue' }])
  controller.abort()
  await signalled
  await session.stop()
  await runtime.deleteSession(session.id)
  expect((await plain).at(0)).toMatchObject({ type: 'session.messages', sessionId: session.id })
  expect(() => session.events({ after: 'x' })).toThrow(/id of an event/)
})

test('during a turn, info shows at once what another connection has written', async () => {
  const path = join(scratchDir(), 'db')
  const [own, other] = [new SqliteStore(path), new SqliteStore(path)]
  onTestFinished(() => Promise.all([own.close(), other.close()]))
  const runtime = await startRuntime(agentWith([{ hold: true }]), { store: own })
  const session = await runtime.createSession()
  await session.prompt('Wait')
  for (const user of ['a', 'b', 'c']) {
    await other.update(session.id, (record) => ({
      record: { ...record, info: { ...record.info, metadata: { user } } },
    }))
    expect(await session.info()).toMatchObject({ title: 'Wait', metadata: { user } })
  }
})
