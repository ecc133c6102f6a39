import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Agent, applyEvent } from '../../src/exports/core.ts'
import { MemoryStore, SqliteStore } from '../../src/exports/session.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { beginsTurn, carriedAfter, textOf, turnAround, wasPrivate } from '../../src/messages/index.ts'
import { inWindow } from '../../src/model/index.ts'
import { loadWindow, MessageReader, newRecord } from '../../src/record/index.ts'
import { callsOf } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { linesOf, startSession } from '../support/sessions.ts'

function sqlite() {
  const store = new SqliteStore(join(scratchDir(), 'sessions.db'))
  onTestFinished(() => store.close())
  return store
}

/** Has only what the released interface had, and so ignores ranges and rewrites growing messages. */
function released(store = new MemoryStore()) {
  const passed = ['create', 'get', 'list', 'events', 'delete', 'watch', 'close'].map((name) => [
    name,
    store[name].bind(store),
  ])
  const update = (id, change) =>
    store.update(id, (...args) => {
      const { record, messages, remove, events } = change(...args) ?? {}
      return record && { record, messages, remove, events }
    })
  return { ...Object.fromEntries(passed), update, messages: (id) => store.messages(id) }
}

/** `read` collects the id of each message that the store hands out. */
function counting(store) {
  const [read, messages] = [[], store.messages.bind(store)]
  store.messages = async (...args) => {
    const given = await messages(...args)
    read.push(...given.map(({ id }) => id))
    return given
  }
  return { store, read }
}

const said = (id, role) => ({ id, role, createdAt: 1, parts: [{ id: `p${id}`, type: 'text', text: id }] })
const oldTurns = (count) =>
  Array.from({ length: 2 * count }, (_, at) => said(`old${at}`, at % 2 ? 'assistant' : 'user'))
const idsOf = (messages) => messages.map(({ id }) => id)
const isSummaryRequest = ({ prompt }) => JSON.stringify(prompt).includes('Summarise the conversation')

/** A session of 100 old turns. The model says `Done.`, or what is in `replies`. */
async function longSession(store, { worktree, ...options } = {}) {
  const [replies, requests] = [[], []]
  const model = scriptedModel((request) => {
    requests.push(request.prompt)
    return isSummaryRequest(request) ? 'The summary.' : (replies.shift() ?? 'Done.')
  })
  const agent = new Agent({ model, tools: worktree && workspaceTools(), ...options })
  const { runtime, session } = await startSession(agent, { store }, { worktree })
  await store.update(session.id, (record) => ({ record, messages: oldTurns(100) }))
  const turn = async (text, ...calls) => {
    replies.push(...calls.map((call) => ({ calls: [call] })))
    return (await session.prompt(text, { messages: 'turn' })).result
  }
  return { runtime, session, replies, requests, turn }
}

describe.each([
  ['SQLite', sqlite],
  ['memory', () => new MemoryStore()],
  ['a store written for the released interface', released],
])('on %s', (_, createStore) => {
  test('a turn that gives only its own messages sends the model the same as one that gives all', async () => {
    const { session, requests, turn } = await longSession(createStore(), { contextWindow: 250 })
    await turn('First.')
    const summary = (await session.messages()).findLast(({ parts }) => parts[0].type === 'compaction')
    expect(summary.parts[0].kept.length).toBeGreaterThan(2)
    const fork = await session.fork()

    const own = await turn('Second.')
    const all = await (await fork.prompt('Second.')).result
    expect(requests.at(-2)).toEqual(requests.at(-1))
    expect(linesOf(own.messages)).toEqual(['user: Second.', 'assistant: Done.'])
    expect(own.messages).toEqual((await session.messages()).slice(-2))
    expect(all.messages).toEqual(await fork.messages())
  })

  test('pages lead back through the whole conversation', async () => {
    const { session } = await longSession(createStore())
    const pages = [await session.messages({ limit: 70 })]
    while (pages[0].length > 0) pages.unshift(await session.messages({ limit: 70, before: pages[0][0].id }))
    expect(pages.map(({ length }) => length)).toEqual([0, 60, 70, 70])
    expect(pages.flat()).toEqual(await session.messages())
    expect(idsOf(await session.messages({ before: 'old2' }))).toEqual(['old0', 'old1'])
    await expect(session.messages({ before: 'gone' })).rejects.toMatchObject({ code: 'message-not-found' })
  })

  test('any part of any conversation is what the whole would give', async () => {
    const store = createStore()
    const shapes = fc.array(fc.constantFrom('prompt', 'steer', ...Array(9).fill('reply')), {
      minLength: 1,
      maxLength: 60,
      size: 'max',
    })
    const property = fc.asyncProperty(shapes, fc.infiniteStream(fc.nat()), async (kinds, numbers) => {
      const all = kinds.map((kind, at) => ({
        ...said(`m${at}`, kind === 'reply' ? 'assistant' : 'user'),
        ...(kind === 'steer' && { steered: true }),
      }))
      const below = (count) => numbers.next().value % count
      const at = below(all.length)
      const kept = idsOf(all.slice(0, at).filter((_, index) => index > at - 4 || below(9) === 0))
      all[at] = { ...all[at], role: 'assistant', parts: [{ id: 'c', type: 'compaction', summary: 'S', kept }] }
      const [one, other] = [all[below(all.length)].id, all[below(all.length)].id]
      const record = {
        ...newRecord({ id: 's' }),
        lastSummary: all[at].id,
        followUps: { a: { messageId: one }, b: { messageId: other } },
      }
      await store.delete('s')
      await store.create(record, all)

      const reader = new MessageReader(store, 's')
      expect(await reader.turn(one)).toEqual(turnAround(all, one))
      const start = all.findLastIndex((message, index) => index <= at && beginsTurn(message))
      expect(await reader.lastTurns(all.length - at)).toEqual(all.slice(Math.max(start, 0)))

      const window = await loadWindow({ store, sessionId: 's', record })
      expect(inWindow(window)).toEqual(inWindow(all))
      expect(new Set(idsOf(window)).size).toBe(window.length)
      for (const id of [one, other]) {
        const turn = turnAround(all, id)
        expect(turnAround(window, id).slice(0, turn.length)).toEqual(turn)
      }
    })
    await fc.assert(property, { seed: 1, numRuns: 150 })
  })

  test('a follower of the tail gets whole turns, and then holds the end of the conversation', async () => {
    const { session, turn } = await longSession(createStore())
    const events = session.events({ tail: 3 })
    const { value: first } = await events.next()
    expect(first).toMatchObject({ type: 'session.messages', cursor: 'old196', messages: oldTurns(100).slice(-4) })
    await turn('More.')
    let { messages } = first
    for await (const event of events) {
      messages = applyEvent(messages, event)
      if (event.type === 'finish') break
    }
    expect(messages).toEqual((await session.messages()).slice(196))
    expect((await session.events({ tail: 200 }).next()).value).toHaveProperty('cursor', 'old2')
    expect((await session.events({ tail: 201 }).next()).value).not.toHaveProperty('cursor')
  })
})

test('after a summary, no turn, repeated id, page, log, diff, follower or undo reads the old messages', async () => {
  const { store, read } = counting(sqlite())
  const { session, turn } = await longSession(store, { worktree: scratchDir() })
  await session.compact()
  for (let count = 0; count < 5; count++) await turn('Some more.')
  read.length = 0

  await turn('Run it.', { name: 'shell', args: { command: 'echo 1 > a' } })
  const run = await session.prompt('Last.', { id: 'mine', messages: 'turn' })
  await run.result
  const again = await (await session.prompt('Last.', { id: 'mine', messages: 'turn' })).result
  expect(linesOf(again.messages)).toEqual(['user: Last.', 'assistant: Done.'])
  const [{ id: from }] = await session.messages({ limit: 3 })
  const log = await session.log({ from })
  expect(log).toMatchObject([
    { number: 1, prompt: 'Run it.', files: [{ path: 'a' }] },
    { number: 2, prompt: 'Last.' },
  ])
  expect(await session.diff(from)).toMatchObject([{ file: 'a' }])
  await session.events({ tail: 4 }).next()
  await session.previewRevert({ messageId: from })
  await session.revert({ messageId: from })
  await session.unrevert()
  await session.revert({ messageId: from, only: 'conversation' })
  await turn('After the undo.')
  expect((await session.log({ from: (await session.messages({ limit: 4 }))[0].id }))[0].files).toHaveLength(1)
  await session.compact({ messages: 'turn' })
  expect(read.filter((id) => id.startsWith('old'))).toEqual([])
})

test('a fork, and a session whose latest summary was undone, are read whole only once', async () => {
  const { store, read } = counting(sqlite())
  const { session, requests, turn } = await longSession(store)
  await session.compact()
  const {
    messages: [undone],
  } = await turn('To be undone.')
  await session.compact()
  await session.revert({ messageId: undone.id })
  for (const each of [session, await session.fork()]) {
    await (await each.prompt('One.', { messages: 'turn' })).result
    read.length = 0
    await (await each.prompt('Two.', { messages: 'turn' })).result
    expect(read).toHaveLength(3)
    expect(JSON.stringify(requests.at(-1))).toMatch(/^(?!.*undone).*The summary.*One.*Two/)
  }
})

test('a huge summary of the released version is bounded in pages and tails, and whole on request', async () => {
  const store = sqlite()
  const { session } = await longSession(store)
  const diff = { file: 'big', patch: '+line\n'.repeat(100_000), additions: 100_000, deletions: 0, status: 'added' }
  const prompt = { ...said('old198', 'user'), summary: { diffs: [diff] } }
  await store.update(session.id, (record) => ({ record, messages: [prompt] }))
  const { value: tail } = await session.events({ tail: 2 }).next()
  for (const messages of [tail.messages, await session.messages({ limit: 2 })]) {
    expect(JSON.stringify(messages).length).toBeLessThan(1_000)
    expect(messages[0].summary.diffs).toMatchObject([{ additions: 100_000, omitted: { length: 600_000 } }])
  }
  expect((await session.messages()).at(-2)).toEqual(prompt)
  expect(await session.diff('old198', { paths: ['big'] })).toEqual([diff])
})

test('a log from a message shows an undo that begins before it', async () => {
  const { session } = await longSession(sqlite())
  await session.revert({ messageId: 'old10' })
  expect(await session.log({ from: 'old199' })).toMatchObject([{ messageId: 'old198', conversationUndone: true }])
})

test('a follower of the tail that starts to read several turns late keeps the order', async () => {
  const { session, turn } = await longSession(sqlite())
  const events = session.events({ tail: 1 })
  await session.status()
  for (const text of ['One.', 'Two.', 'Three.']) await turn(text)
  let messages = []
  for await (const event of events) {
    messages = applyEvent(messages, event)
    if (event.type === 'finish') break
  }
  expect(messages).toEqual((await session.messages()).slice(-2))
})

test('a follower of the tail says so when new runs keep overtaking its reading', async () => {
  const store = sqlite()
  const { session } = await longSession(store)
  const get = store.get.bind(store)
  let runs = 0
  store.get = async (id) => {
    const record = await get(id)
    return { ...record, epoch: record.epoch + ++runs }
  }
  await expect(session.events({ tail: 1 }).next()).rejects.toMatchObject({
    code: 'busy',
    message: expect.stringContaining('follow it without a tail'),
  })
})

test('a turn that is seen through the store shortens its uncovered changes, as the turn itself did', async () => {
  const { session, replies } = await longSession(sqlite(), { worktree: scratchDir() })
  replies.push({ calls: [{ name: 'shell', args: { command: 'mkfifo $(seq 250)' } }] })
  replies.push({ calls: [{ name: 'shell', args: { command: 'mkfifo $(seq 251 300)' } }] }, 'Done.')
  const { uncovered } = await (await session.prompt('Go.', { id: 'once' })).result
  expect(uncovered).toHaveLength(201)
  expect((await (await session.prompt('Go.', { id: 'once' })).result).uncovered).toEqual(uncovered)
})

test('a prompt that steers a turn gets the messages that it asked for, whatever that turn asked for', async () => {
  const { session, replies } = await longSession(sqlite())
  let answer
  replies.push(new Promise((resolve) => (answer = resolve)))
  const first = await session.prompt('First.', { messages: 'turn' })
  const steer = await session.prompt('And this.', { whenBusy: 'steer' })
  answer('Done.')
  expect((await steer.result).messages).toEqual(await session.messages())
  expect((await first.result).messages).toEqual((await session.messages()).slice(200))
})

test.each(['0', 'call_0', 'functions.s3_put:0'])(
  'a call id such as %s is not used again after a summary',
  async (callId) => {
    const { session, turn } = await longSession(sqlite())
    await turn('One.', { name: 'any', callId })
    await session.compact()
    await turn('Two.', { name: 'any', callId }, { name: 'any', callId: 'toolu_01Ab23' })
    const ids = callsOf(await session.messages()).map((call) => call.callId)
    expect(ids).toEqual([callId, expect.stringMatching(/^call_\w{32}$/), 'toolu_01Ab23'])
  },
)

describe('a summary carries', () => {
  const write = (path, content) => ({ name: 'write', args: { path, content } })

  test('which version of a file the model saw, through a second summary too', async () => {
    const worktree = scratchDir({ f: 'a\n' })
    const { session, turn } = await longSession(sqlite(), { worktree })
    await turn('Read.', { name: 'read', args: { path: 'f' } })
    await session.compact({ messages: 'turn' })
    await turn('Wait.')
    await session.compact({ messages: 'turn' })
    writeFileSync(join(worktree, 'f'), 'mine\n')
    const { messages } = await turn('Write.', write('f', 'new\n'))
    expect(callsOf(messages)).toMatchObject([
      { status: 'failed', content: expect.stringContaining('has changed since') },
    ])
    expect(readFileSync(join(worktree, 'f'), 'utf8')).toBe('mine\n')
  })

  test('that a file is a copy of a secret', async () => {
    const worktree = scratchDir({ '.gitignore': '.env\n', '.env': 'KEY=hunter2-hunter2\n' })
    const { session, turn } = await longSession(sqlite(), { worktree })
    await turn('Copy.', { name: 'shell', args: { command: 'cp .env copy' } })
    await session.compact({ messages: 'turn' })
    const { messages } = await turn('Write.', write('copy', 'none\n'))
    expect(callsOf(messages)).toMatchObject([{ status: 'succeeded' }])
    expect(JSON.stringify(callsOf(messages))).not.toContain('hunter2')
  })

  test('many private files by their folders', () => {
    const paths = ['.env', ...Array.from({ length: 3_000 }, (_, at) => `data/${at % 2}/${at}`)]
    const patch = { type: 'patch', changes: paths.map((path) => ({ path, private: true })), uncovered: [] }
    const { carried } = carriedAfter([{ parts: [patch] }])
    expect(carried.privatePaths).toEqual(['.env', 'data/0', 'data/1'])
    const after = [{ parts: [{ type: 'compaction', carried }] }]
    expect([...paths, 'data/00', 'src/a'].filter((path) => !wasPrivate(after, path))).toEqual(['data/00', 'src/a'])
  })
})

test.each([
  ['limit', (session) => session.messages({ limit: 0 })],
  ['limit', (session) => session.messages({ limit: '5' })],
  ['before', (session) => session.messages({ before: 5 })],
  ['tail', async (session) => session.events({ tail: -1 })],
  ['messages', (session) => session.prompt('Hi.', { messages: 'last' })],
  ['nothing', (session) => session.log({ from: 'nothing' })],
])('a wrong %s is refused by name', async (name, ask) => {
  const { session } = await longSession(new MemoryStore())
  await expect(ask(session)).rejects.toThrow(name)
  expect(textOf((await session.messages()).at(-1))).toBe('old199')
})
