import { HttpAgent } from '@ag-ui/client'
import { expect, test } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { AUTH } from '../server/support.ts'
import { startMock } from '../support/mock/index.ts'
import { tool } from '../support/runs.ts'
import { climbing, servedSession } from './ui-support.ts'

async function start(replies, tools = []) {
  const mock = await startMock('anthropic', replies)
  const served = await servedSession(new Agent({ model: mock.model, tools, retryDelayMs: 1 }))
  const agent = new HttpAgent({ url: `${served.url}/ag-ui`, headers: AUTH })
  function say(content, subscriber) {
    agent.addMessage({ id: crypto.randomUUID(), role: 'user', content })
    return agent.runAgent({}, subscriber)
  }
  const lines = () => agent.messages.filter(({ content }) => content).map(({ role, content }) => `${role}: ${content}`)
  return { ...served, mock, agent, say, lines }
}

test('the client gets reasoning, text, calls and results, and nothing that a retry discarded', async () => {
  const broken = { reasoning: 'Wrong.', text: 'A cave', calls: [{ name: 'look' }, { name: 'look' }], truncate: true }
  const look = { reasoning: 'Look first.', text: 'Looking.', calls: [{ name: 'look', args: { up: true } }] }
  const { agent, say, lines } = await start(['Hi.', look, broken, 'A ledge.'], [tool('look', () => 'a ledge')])
  await say('Hello')
  expect((await say('What is there?')).result).toMatchObject({ status: 'completed' })
  expect(lines()).toEqual([
    'user: Hello',
    'assistant: Hi.',
    'user: What is there?',
    'reasoning: Look first.',
    'assistant: Looking.',
    'tool: a ledge',
    'assistant: A ledge.',
  ])
  expect(agent.messages.flatMap(({ toolCalls = [] }) => toolCalls)).toMatchObject([
    { function: { name: 'look', arguments: '{"up":true}' } },
  ])
})

test('/stop in mid-tool reaches the tool and ends the run as cancelled, and the thread goes on', async () => {
  const { climb, reached } = climbing()
  const { post, say, lines, mock } = await start([{ calls: [{ name: 'climb' }] }, 'Resting.'], [climb])
  let end
  await say('Climb', {
    onCustomEvent: () => void post('/stop', { mode: 'force' }),
    onRunFinishedEvent({ event }) {
      end = event
    },
  })
  await reached
  expect(end).toMatchObject({ outcome: { type: 'cancelled' }, metadata: { status: 'aborted' } })
  await say('Rest')
  expect(lines().slice(-3)).toEqual([expect.stringContaining('was interrupted'), 'user: Rest', 'assistant: Resting.'])
  mock.assertAppendOnly()
})

test('abortRun alone only hangs up; followed by /stop, it reaches the tool', async () => {
  const { climb, reached } = climbing()
  const { agent, post, say, lines, session } = await start([{ calls: [{ name: 'climb' }] }, 'Resting.'], [climb])
  await say('Climb', { onCustomEvent: () => agent.abortRun() })
  expect(await session.status()).toEqual({ type: 'busy' })
  await post('/stop', { mode: 'force' })
  await Promise.all([reached, say('Rest')])
  expect(lines().at(-1)).toBe('assistant: Resting.')
})

test("an image reaches the model, and the model's failure is RUN_ERROR", async () => {
  const { say, mock } = await start([{ error: { status: 401, message: 'bad key' } }])
  const errors = []
  const image = { type: 'image', source: { type: 'data', value: 'AAAA', mimeType: 'image/png' } }
  await say([{ type: 'text', text: 'See' }, image], { onRunErrorEvent: ({ event }) => void errors.push(event.message) })
  expect(mock.requests[0].text).toContain('"media_type":"image/png","data":"AAAA"')
  expect(errors).toEqual([expect.stringContaining('bad key')])
})

test('a notice comes as a custom event', async () => {
  const { say } = await start(
    [{ error: { status: 400, message: 'This model does not support tools' } }, 'Hi.', 'Hi.'],
    [tool('look', () => 'a ledge')],
  )
  const events = []
  await say('Hello', { onCustomEvent: ({ event }) => void events.push(event) })
  expect(events).toMatchObject([{ name: 'belay.notice', value: { code: 'request-simplified' } }])
})
