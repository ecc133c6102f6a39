import { join } from 'node:path'
import fc from 'fast-check'
import Database from 'libsql'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { Agent, agentTool } from '../../src/exports/core.ts'
import { SqliteStore } from '../../src/exports/session.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { foldEvent, NO_USAGE, textOf } from '../../src/messages/index.ts'
import { newRecord, takeSession } from '../../src/record/index.ts'
import { emptySchema, hasPostgres, openStore, query, startPostgres } from '../support/postgres.ts'
import { callsOf, tool } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startSession } from '../support/sessions.ts'

let postgres
afterAll(async () => (await postgres)?.close())

async function onSqlite() {
  const path = join(scratchDir(), 'sessions.db')
  const store = new SqliteStore(path)
  onTestFinished(() => store.close())
  return { store, rows: async (sql) => new Database(path).prepare(sql).all() }
}

async function onPostgres() {
  postgres ??= startPostgres()
  const url = await emptySchema((await postgres).url)
  return { store: openStore(url), rows: (sql) => query(url, sql) }
}

/** Turns a list of actions into the events of a run. `text` is the size of a delta or of some output. */
class Events {
  step = 0
  part = 0
  offset = 0
  innerOffset = 0

  of(action, text) {
    const messageId = `m${this.step}`
    const call = { messageId, partId: `call${this.step}`, callId: 'c', name: 'task' }
    const inner = (progress) => ({
      type: 'tool-update',
      ...call,
      subAgent: true,
      progress: { runId: 'i', ...progress },
    })
    const start = (id) => ({
      type: 'step-start',
      messageId: id,
      createdAt: 1,
      step: 1,
      part: { id: 's', type: 'step-start' },
    })
    const delta = (id, partId, offset) => ({ type: 'text-delta', messageId: id, partId, offset, text })
    switch (action) {
      case 'start':
        return [
          start(messageId),
          { type: 'tool-call', ...call, args: {} },
          { type: 'tool-start', ...call },
          inner(start('inner')),
        ]
      case 'text':
        this.offset += text.length
        return [delta(messageId, `p${this.part}`, this.offset - text.length)]
      case 'inner':
        this.innerOffset += text.length
        return [inner(delta('inner', 'p', this.innerOffset - text.length))]
      case 'output':
        return [{ type: 'tool-update', ...call, progress: text }]
      case 'retry':
        this.offset = 0
        return [{ type: 'retry', messageId, attempt: 1, delayMs: 0, message: '', discarded: [`p${this.part++}`] }]
      case 'next': {
        Object.assign(this, { step: this.step + 1, offset: 0, innerOffset: 0 })
        const part = { id: 'f', type: 'step-finish', reason: 'stop', usage: NO_USAGE }
        return [{ type: 'step-finish', messageId, step: 1, part }, ...this.of('start')]
      }
      default:
        return []
    }
  }
}

describe.for([
  ['SQLite', onSqlite, true],
  ['Postgres', onPostgres, hasPostgres],
])('on %s', ([, open, isThere]) => {
  test.runIf(isThere)(
    'the store has every change after each write, whichever writes fail or go unconfirmed',
    async () => {
      const { store } = await open()
      const update = store.update.bind(store)
      let fault
      store.update = async (...args) => {
        const record = fault === 'failed-write' ? undefined : await update(...args)
        if (fault) throw new Error(fault)
        return record
      }
      const action = fc.constantFrom(
        ...['text', 'text', 'text', 'inner', 'inner', 'output', 'retry', 'next', 'reset'],
        ...['write', 'write', 'write', 'failed-write', 'unconfirmed-write'],
      )
      const text = fc.constantFrom('a', '\ud83e', 'b'.repeat(1_500), 'c'.repeat(3_000))
      const property = fc.asyncProperty(
        fc.array(fc.tuple(action, text), { minLength: 20, maxLength: 50 }),
        async (actions) => {
          await store.delete('s')
          await store.create(newRecord({ id: 's' }))
          const lease = await takeSession(store, 's', { recoverWorkspace: async () => {} })
          const [events, messages] = [new Events(), []]
          for (const [action, text] of [['start'], ...actions, ['write']]) {
            for (const event of events.of(action, text)) lease.log({ ...event, runId: 'r' }, foldEvent(messages, event))
            if (action === 'reset') lease.resetLog()
            if (!action.endsWith('write')) continue
            fault = action === 'write' ? undefined : action
            await lease.flush().catch(() => {})
            if (fault !== 'failed-write') expect(await store.messages('s')).toEqual(messages)
            fault = undefined
          }
          await lease.release()
        },
      )
      await fc.assert(property, { seed: 1, numRuns: 25 })
    },
  )

  test.runIf(isThere).each(['the agent', 'a sub-agent'])(
    'a long reply of %s is read whole, while its row stays small',
    async (who) => {
      const { store, rows } = await open()
      // It is more than the log keeps for followers.
      const words = Array.from({ length: 30_000 }, (_, at) => `${at} `)
      // Asking for the status stores the start of the step, which a real model would leave time for.
      const speaker = new Agent({
        model: scriptedModel(() => session.status().then(() => ({ text: words, hold: true }))),
      })
      const task = agentTool(speaker, { name: 'task', description: 'Delegates' })
      const delegator = new Agent({
        model: scriptedModel([{ calls: [{ name: 'task', args: { prompt: 'Go.' } }] }]),
        tools: [task],
      })
      const { session } = await startSession(who === 'the agent' ? speaker : delegator, { store })
      const spoken = async () => {
        const [, step] = await session.messages()
        const reply = step?.parts.find(({ type }) => type === 'tool')?.transcript?.[1] ?? step
        return reply && textOf(reply)
      }
      const run = await session.prompt('Go.')
      await expect.poll(spoken).toBe(words.join(''))
      const longest = async () => (await rows('select max(length(json)) as size from belay_messages'))[0].size
      expect(await longest()).toBeLessThan(words.join('').length / 10)

      run.stop('force')
      await run.result
      expect(await spoken()).toBe(words.join(''))
      expect(await longest()).toBeGreaterThan(words.join('').length)
      expect(await rows('select id from belay_messages where events_after is not null')).toEqual([])
    },
  )

  test.runIf(isThere)(
    'a later follower gets the same events for a long reply, whose text is stored twice',
    async () => {
      const { store, rows } = await open()
      const text = Array.from({ length: 50 }, (_, at) => `${at} `.repeat(100))
      const { session } = await startSession(new Agent({ model: scriptedModel([{ text }]) }), { store })
      const live = []
      for await (const event of await session.prompt('Go.')) live.push(event)
      const stored = (await store.events(session.id, 0)).filter(({ type }) => !type.startsWith('session.'))
      expect(stored.map(({ id: _, ...event }) => event)).toEqual(live)
      const json = await rows('select json from belay_events union all select json from belay_messages')
      expect(JSON.stringify(json).split(text[49])).toHaveLength(3)
    },
  )
})

const hidden = (value) => Buffer.from(JSON.stringify(value)).toString('base64')
const seals = {
  'all but the id': (item) => ({ id: item.id }),
  'all but the id and the type': ({ id, type }) => ({ id, type }),
  'each list, part and text': (item) => ({
    ...item,
    ...Object.fromEntries(['parts', 'part', 'text'].flatMap((key) => (key in item ? [[key, hidden(item[key])]] : []))),
  }),
}

describe.each(Object.keys(seals))('a subclass that hides %s', (how) => {
  const seal = (item) => ({ ...seals[how](item), box: hidden(item) })
  const open = (item) => (item.box ? JSON.parse(Buffer.from(item.box, 'base64').toString()) : item)

  test.each([
    ['messages', (change) => ({ ...change, messages: change.messages?.map(seal) })],
    ['events', (change) => ({ ...change, events: change.events?.map(seal) })],
    ['events in place', (change) => Object.assign(change, { events: change.events?.map(seal) })],
  ])('of %s has a long reply as it streams, and afterwards', async (_, transform) => {
    class Sealed extends SqliteStore {
      messages = async (id) => (await super.messages(id)).map(open)
      events = async (id, after) => (await super.events(id, after)).map(open)
      update = (id, change) =>
        super.update(id, (...args) => {
          const next = change(...args)
          return next && transform(next)
        })
    }
    const store = new Sealed(join(scratchDir(), 'sessions.db'))
    onTestFinished(() => store.close())
    const text = Array.from({ length: 12 }, (_, at) => `${at} `.repeat(500))
    const model = scriptedModel(() => session.status().then(() => ({ text, hold: true })))
    const { session } = await startSession(new Agent({ model }), { store })
    const spoken = async () => textOf((await session.messages()).at(-1))
    const run = await session.prompt('Go.')
    await expect.poll(spoken).toBe(text.join(''))
    run.stop('force')
    expect(await run.result).toMatchObject({ status: 'aborted' })
    expect(await spoken()).toBe(text.join(''))
  })
})

test("a call's output is appended too once its turn has waited for an approval", async () => {
  const { store, rows } = await onSqlite()
  async function execute(_, { update }) {
    for (let count = 0; count < 10; count++) {
      update('x'.repeat(3_000))
      // This stores the output so far.
      await session.status()
    }
    return JSON.stringify(await rows('select max(length(json)) as size from belay_messages'))
  }
  const model = scriptedModel([{ calls: [{ name: 'print' }] }, 'Done.'])
  const agent = new Agent({ model, tools: [tool('print', execute)], permissions: { durable: true } })
  const { session } = await startSession(agent, { store })
  const { waiting } = await (await session.prompt('Go.')).result
  const { messages } = await (await session.replyPermission(waiting[0].requestId, { reply: 'allow' })).result
  expect(JSON.parse(callsOf(messages)[0].content)[0].size).toBeLessThan(3_000)
})
