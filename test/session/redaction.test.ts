import { expect, test } from 'vitest'
import { transcriptOf } from '../../src/agent/compaction/transcript.ts'
import { agentTool, applyEvent } from '../../src/exports/core.ts'
import { startMock } from '../support/mock/index.ts'
import { agentWith, calling, callsOf, never, tool, until, untilAborted } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startHost, startSession } from '../support/sessions.ts'

const SECRET = 'hunter2-secret'
const redact = ({ result }) => ({ content: result.content.replaceAll(SECRET, '***') })

/** An agent whose tool prints the secret and then does `rest`. `sent` is all that its model was asked. */
function leaky(rest = untilAborted, options = {}) {
  const requests = []
  const leak = tool('leak', (_, { update, signal }) => {
    update(`${SECRET} is the key`)
    return rest(signal)
  })
  const script = ({ prompt }) => (requests.push(prompt) === 1 ? calling('leak') : 'done')
  const agent = agentWith(script, { tools: [leak], afterToolCall: redact, graceMs: 20, ...options })
  return { agent, sent: () => JSON.stringify(requests) }
}

async function storedOutput(session) {
  await expect.poll(async () => JSON.stringify(await session.messages())).toContain(SECRET)
}

test.each([
  ['withholds', redact, false],
  ['without the hook, keeps', undefined, true],
])('a fork in mid-call %s the output so far', async (_, afterToolCall, isSent) => {
  const { agent, sent } = leaky(untilAborted, { afterToolCall })
  const { session } = await startSession(agent)
  await session.prompt('go')
  await storedOutput(session)
  const fork = await session.fork()
  await (await fork.prompt('go on')).result
  await fork.compact()
  expect(sent()).toContain('forked while it ran')
  expect(sent().includes(SECRET)).toBe(isSent)
  expect(JSON.stringify(await fork.messages())).toContain(SECRET)
  await session.stop('force')
})

test("a fork withholds the output so far in a sub-agent's messages", async () => {
  const tools = [agentTool(leaky().agent, { name: 'sub', description: 'sub' })]
  const { session } = await startSession(agentWith([{ calls: [{ name: 'sub', args: { prompt: 'go' } }] }], { tools }))
  await session.prompt('go')
  await storedOutput(session)
  const [outer] = callsOf(await (await session.fork()).messages())
  expect(callsOf(outer.transcript)[0].content).toContain('Withheld')
  await session.stop('force')
})

test('a crash in mid-call withholds the output so far, whichever agent recovers the session', async () => {
  const command = 'echo hunter2-$(echo secret); sleep 60'
  const mock = await startMock('anthropic', () => ({ calls: [{ name: 'shell', args: { command } }] }))
  const dataDir = scratchDir()
  const { session } = await startSession(agentWith([]), { dataDir }, { id: 's' })
  const host = startHost('test/session/fixtures/host.mjs', { url: mock.url, dataDir, prompts: ['go'], redacts: true })
  await storedOutput(session)
  host.child.kill('SIGKILL')
  await host.closed
  const [call] = callsOf(await session.messages())
  expect(call).toMatchObject({ status: 'aborted', details: { unreviewed: `${SECRET}\n` } })
  expect(call.content).not.toContain(SECRET)
})

test('a history that was copied in mid-call gives neither the model nor a summary the output so far', async () => {
  const { agent, sent } = leaky()
  const run = agent.run('go')
  let history = []
  for await (const event of run) {
    history = applyEvent(history, event)
    if (event.type === 'tool-update') break
  }
  run.stop('force')
  const { messages } = await agent.run('go on', { history }).result
  expect(sent()).toContain('Withheld')
  expect(sent() + transcriptOf(messages)).not.toContain(SECRET)
})

test.each([
  ['a stop', untilAborted, {}, true],
  ['an abandoned call', never, {}, true],
  ['a timeout', untilAborted, { toolTimeoutMs: 5 }, false],
  ['a throw', () => Promise.reject(new Error(SECRET)), {}, false],
  ['a hook whose error quotes it', () => SECRET, { afterToolCall: ({ result }) => JSON.parse(result.content) }, false],
])('the raw output does not reach the model after %s', async (_, rest, options, stops) => {
  const { agent, sent } = leaky(rest, options)
  const run = agent.run('go')
  await until(run, 'tool-update')
  if (stops) run.stop('force')
  await agent.run('go on', { history: (await run.result).messages }).result
  expect(sent()).toMatch(/\*\*\* is the key|withheld/)
  expect(sent()).not.toContain('hunter2')
})
