import { describe, expect, it } from 'vitest'
import { createClient } from '../../src/exports/client.ts'
import { Agent, defineTool } from '../../src/exports/core.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { linesOf, startRuntime } from '../support/sessions.ts'
import { openSession, startServer } from './support.ts'

const statesOf = async (client, id) => (await client.getSession(id)).waiting.map(({ id, state }) => `${id} ${state}`)

async function holdWithQueue(client, ...ids) {
  const opened = await openSession(client)
  await client.prompt(opened.id, { text: 'hold' })
  await opened.seen.until('text-delta')
  for (const id of ids) await client.prompt(opened.id, { text: id, id, whenBusy: 'queue' })
  return opened
}

describe('waiting prompts', () => {
  it('stay after a stop with keepUnsent, until they are removed or sent again', async () => {
    const { client } = await startServer()
    const { id, seen } = await holdWithQueue(client, 'one', 'two', 'three')
    expect(await client.stop(id, 'auto', { keepUnsent: true })).toEqual({ unsent: ['one', 'two', 'three'] })
    await seen.until('idle')
    await client.stop(id, 'auto', { keepUnsent: true })
    expect(await statesOf(client, id)).toEqual(['one unsent', 'two unsent', 'three unsent'])

    expect(await client.removeWaiting(id, 'one')).toEqual({ removed: true })
    expect(await client.removeWaiting(id, 'one')).toEqual({ removed: false })
    await client.prompt(id, { text: 'three', id: 'three' })
    await seen.until('idle')
    expect(await statesOf(client, id)).toEqual(['two unsent'])
    expect(linesOf(await client.messages(id)).slice(2)).toEqual(['user: three', 'assistant: re three'])
  })

  it('can be removed one at a time, while the turn and the other prompts go on', async () => {
    const { promise: gate, open } = gated()
    const model = scriptedModel([{ calls: [{ name: 'wait', args: {} }] }, 'first', 'second'])
    const runtime = await startRuntime(new Agent({ model, tools: [waitFor(gate)] }))
    const session = await runtime.createSession()
    const running = await session.prompt('go')
    const [dropped, kept] = [
      await session.prompt('dropped', { whenBusy: 'queue' }),
      await session.prompt('kept', { whenBusy: 'queue' }),
    ]
    expect(await session.removeWaiting(running.messageId)).toEqual({ removed: false })
    expect(await session.removeWaiting(dropped.messageId)).toEqual({ removed: true })
    expect((await dropped.result).status).toBe('stopped')
    open()
    expect((await kept.result).text).toBe('second')
    expect(linesOf(await session.messages()).filter((line) => line.startsWith('user'))).toEqual([
      'user: go',
      'user: kept',
    ])
    expect((await session.state()).waiting).toEqual([])
  })
})

describe('a repeated request', () => {
  it.each([
    [false, 'stopped'],
    [true, 'aborted'],
  ])('to stop, with escalate %s, leaves the turn %s', async (escalate, status) => {
    const { promise: gate, open } = gated()
    const model = scriptedModel([{ calls: [{ name: 'wait', args: {} }] }])
    const { client } = await startServer({ runtime: await startRuntime(new Agent({ model, tools: [waitFor(gate)] })) })
    const { id, seen } = await openSession(client)
    await client.prompt(id, { text: 'go' })
    await seen.until('tool-update')
    await Promise.all([1, 2, 3].map(() => client.stop(id, 'auto', { escalate })))
    open()
    expect(await seen.until('finish')).toMatchObject({ status })
  })

  it('to stop without escalating still cuts a reply that streams', async () => {
    const { client } = await startServer()
    const { id, seen } = await holdWithQueue(client)
    await client.stop(id, 'auto', { escalate: false })
    expect(await seen.until('finish')).toMatchObject({ status: 'stopped' })
  })

  it('to prompt starts nothing under the same key, or under a key that a stop has withdrawn', async () => {
    const { client } = await startServer()
    const { id, seen } = await holdWithQueue(client)
    const request = { text: 'one', id: 'one', key: 'first', whenBusy: 'queue' }
    const answer = await client.prompt(id, request)
    await client.stop(id, 'auto', { keepUnsent: true, withdraw: ['first', 'second'] })
    await seen.until('idle')
    expect(await client.prompt(id, request)).toEqual(answer)
    expect(await statesOf(client, id)).toEqual(['one unsent'])
    await client.removeWaiting(id, 'one')
    expect(await client.prompt(id, request)).toEqual(answer)
    await expect(client.prompt(id, { ...request, key: 'second' })).rejects.toMatchObject({
      status: 409,
      code: 'prompt-withdrawn',
    })
    expect(linesOf(await client.messages(id))).not.toContain('user: one')

    await client.prompt(id, { ...request, key: 'third' })
    await seen.until('idle')
    expect(linesOf(await client.messages(id)).slice(2)).toEqual(['user: one', 'assistant: re one'])
  })

  it('to create or fork gives the same session, but never one of another user', async () => {
    const authorize = (request) => ({ metadata: { user: request.headers.get('authorization') } })
    const { baseUrl } = await startServer({ authorize })
    const [first, second] = ['first', 'second'].map((token) => createClient({ baseUrl, token }))
    const twice = async (request) => {
      const [one, other] = await Promise.all([request(), request()])
      expect([other.id, (await request()).id]).toEqual([one.id, one.id])
      return one
    }
    const original = await twice(() => first.createSession({ key: 'k' }))
    const fork = await twice(() => first.fork(original.id, { key: 'k' }))
    expect([original.forkedFrom, fork.forkedFrom]).toEqual([undefined, { sessionId: original.id }])
    expect((await first.listSessions()).sessions).toHaveLength(2)
    expect((await second.createSession({ key: 'k' })).id).not.toBe(original.id)
  })
})

describe('a rename', () => {
  it('holds through the turn that is running, and reaches followers', async () => {
    const { client } = await startServer()
    const { id, seen } = await holdWithQueue(client)
    expect(await client.updateSession(id, { title: ' <b>Two\r\n lines</b> ' })).toMatchObject({
      title: '<b>Two lines</b>',
    })
    while ((await seen.until('session.updated')).info.title !== '<b>Two lines</b>');
    await client.stop(id)
    await seen.until('idle')
    expect((await client.listSessions()).sessions[0].title).toBe('<b>Two lines</b>')
  })

  it.each([
    [' \n', 'not empty'],
    ['x'.repeat(501), 'at most 500'],
  ])('refuses a title that is empty or too long', async (title, cause) => {
    const { client } = await startServer()
    const { id } = await client.createSession({ title: 'Kept' })
    await expect(client.updateSession(id, { title })).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining(cause),
    })
    expect((await client.getSession(id)).title).toBe('Kept')
  })
})

it('says that a token is not accepted when it cannot go in a header', async () => {
  const { baseUrl } = await startServer()
  for (const token of ['tok…en', 'to\nken'])
    await expect(createClient({ baseUrl, token }).config()).rejects.toMatchObject({ status: 401, code: 'unauthorized' })
})

function gated() {
  let open
  return { promise: new Promise((resolve) => (open = resolve)), open }
}

function waitFor(gate) {
  return defineTool({
    name: 'wait',
    description: 'Waits',
    parameters: { type: 'object' },
    readOnly: true,
    async execute(_, { update }) {
      update('waiting')
      await gate
      return 'done'
    },
  })
}
