import { expect, test } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { AUTH } from '../server/support.ts'
import { startMock } from '../support/mock/index.ts'
import { agentWith, calling, latch, tool } from '../support/runs.ts'
import { linesOf } from '../support/sessions.ts'
import { chatWith, climbing, servedSession } from './ui-support.ts'

test('hanging up leaves the run going; with /stop it reaches the tool, and the chat goes on at once', async () => {
  const mock = await startMock('anthropic', [{ reasoning: 'Go up.', calls: [{ name: 'climb' }] }, 'Resting.'])
  const { climb, reached } = climbing()
  const { url, post, session } = await servedSession(new Agent({ model: mock.model, tools: [climb] }))
  const { chat, shown } = chatWith({ api: `${url}/chat`, headers: AUTH })
  const sent = chat.sendMessage({ text: 'Climb' })
  await shown(({ output }) => output === 'half-way')
  await Promise.all([chat.stop(), sent])
  const other = { messages: [{ role: 'user', parts: [{ type: 'text', text: 'Hello?' }] }] }
  expect((await post('/chat', other)).status).toBe(409)
  expect(await session.status()).toEqual({ type: 'busy' })

  await post('/stop', { mode: 'force' })
  await Promise.all([reached, chat.sendMessage({ text: 'Rest' })])
  expect(chat.lastMessage.parts.at(-1).text).toBe('Resting.')
  expect(linesOf(await session.messages())).toEqual(['user: Climb', 'user: Rest', 'assistant: Resting.'])
  mock.assertAppendOnly()

  await chat.regenerate()
  expect(chat.error.message).toContain('revert to it and send a new message')
})

test('a message sent while the last turn is still stopping waits for it', async () => {
  const [started, finish] = [latch(), latch()]
  const slow = tool('slow', () => started.open() ?? finish.opened)
  const { post, session } = await servedSession(agentWith([calling('slow'), 'Next.'], { tools: [slow] }))
  await session.prompt('First')
  await started.opened
  await post('/stop', {})
  const response = await post('/chat', { messages: [{ role: 'user', parts: [{ type: 'text', text: 'Second' }] }] })
  finish.open('done')
  expect(await response.text()).toContain('"delta":"Next."')
})

test('a question is a data part, answered through the permissions route', async () => {
  const agent = agentWith([calling('cut'), 'Cut.'], {
    tools: [tool('cut', () => 'snip')],
    permissions: { mode: 'ask' },
  })
  const { url, post } = await servedSession(agent)
  const { chat, shown } = chatWith({ api: `${url}/chat`, headers: AUTH })
  const sent = chat.sendMessage({ text: 'Cut' })
  const { data } = await shown(({ type }) => type === 'data-permission')
  expect((await post(`/permissions/${data.requestId}`, { reply: 'allow' })).status).toBe(204)
  await sent
  expect(chat.lastMessage.parts.slice(1, 3)).toMatchObject([
    { output: 'snip' },
    { data: { name: 'cut', reply: 'allow' } },
  ])
})

test.each([
  ['/chat', (text) => ({ messages: [{ role: 'user', parts: [{ type: 'text', text }] }] })],
  [
    '/ag-ui',
    (content) => ({ threadId: 't', runId: 'r', messages: [{ id: `m${content.length}`, role: 'user', content }] }),
  ],
])('%s has the auth, limits and OpenAPI entry of the other routes', async (path, saying) => {
  const limits = { bodyBytes: 500, streams: 1 }
  const { url, post } = await servedSession(agentWith([{ text: 'So', hold: true }]), { limits })
  expect((await fetch(url + path, { method: 'POST', body: JSON.stringify(saying('Hi')) })).status).toBe(401)
  expect((await post(path, saying('x'.repeat(500)))).status).toBe(413)
  expect((await post(path, { messages: [] })).status).toBe(400)
  expect((await post(path, saying(' '))).status).toBe(400)
  const first = await post(path, saying('Hi'))
  expect([first.status, (await post(path, saying('Hello'))).status]).toEqual([200, 429])
  await first.body.cancel()
  const { paths } = await (await fetch(new URL('/openapi.json', url))).json()
  expect(paths[`/api/sessions/{sessionId}${path}`].post.responses[200].content).toHaveProperty('text/event-stream')
})
