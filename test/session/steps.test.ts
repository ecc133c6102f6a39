import { expect, onTestFinished, test } from 'vitest'
import { Agent, agentTool } from '../../src/exports/core.ts'
import { MemoryStore } from '../../src/exports/session.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { textOf } from '../../src/messages/index.ts'
import { createPooledRuntime, TurnWorker } from '../../src/session/index.ts'
import { agentWith, calling, latch, never, statusesOf, tool } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { linesOf, startRuntime, startSession } from '../support/sessions.ts'

const LOOK = { calls: [{ name: 'look' }] }
const look = tool('look', () => 'seen', { readOnly: true })

/** Hooks that note what they are told. */
function watching({ prepareStep = () => undefined, stopWhen = () => false } = {}) {
  const seen = []
  const noting = (name, hook) => (info) =>
    seen.push(`${name} ${info.step}, ${info.usage.outputTokens} tokens`) && hook(info)
  return { seen, hooks: { prepareStep: noting('before', prepareStep), stopWhen: noting('after', stopWhen) } }
}

test("a prompt's context reaches every hook, and the next prompt's hooks get the metadata again", async () => {
  const seen = []
  const note = ({ context }) => void seen.push(context.user)
  const agent = agentWith(() => 'Hi.', {
    system: async (context) => note({ context }),
    prepareStep: note,
    stopWhen: note,
  })
  const { session } = await startSession(agent, {}, { metadata: { user: 'stored' } })
  await (await session.prompt('One', { context: { user: 'own' } })).result
  await (await session.prompt('Two')).result
  expect(seen).toEqual(['own', 'own', 'own', 'stored', 'stored', 'stored'])
})

test.each(['all', 'turn'])('with messages: %s, hooks see what the model is sent', async (messages) => {
  const seen = []
  const prepareStep = (info) => void seen.push([info.step, ...info.messages.map((each) => textOf(each).slice(-5))])
  const { session } = await startSession(agentWith(['Re 1', 'Re 2', 'Short', 'Re 3'], { prepareStep }))
  await (await session.prompt('One', { messages })).result
  await (await session.prompt('Two', { messages })).result
  await session.compact()
  await (await session.prompt('Three', { messages })).result
  expect(seen).toEqual([
    [1, 'One'],
    [1, 'One', 'Re 1', 'Two'],
    [1, 'Short', 'Three'],
  ])
})

test('prompts that were queued or steering when stopWhen ended a turn become turns of their own', async () => {
  const [asked, answer] = [latch(), latch()]
  const stopWhen = () => asked.open() ?? answer.opened
  const { session } = await startSession(agentWith([LOOK, 'Re steer', 'Re queue'], { tools: [look], stopWhen }))
  const runs = [await session.prompt('Go')]
  await asked.opened
  for (const whenBusy of ['steer', 'queue']) runs.push(await session.prompt(whenBusy, { whenBusy }))
  answer.open(true)
  const results = await Promise.all(runs.map(({ result }) => result))
  // A prompt that steers is given the run of the turn that it was meant for.
  expect(results.map(({ status }) => status)).toEqual(['stopped', 'stopped', 'completed'])
  const messages = await session.messages()
  expect(messages[0].outcome).toEqual({ status: 'stopped', cause: { source: 'stop-when' } })
  expect(linesOf(messages)).toEqual([
    'user: Go',
    'user: steer',
    'assistant: Re steer',
    'user: queue',
    'assistant: Re queue',
  ])
})

/** Its second step delegates, its third waits for an approval of `pay`, and only that step has `pay` active. */
function payer(stopsAt) {
  const watched = watching({
    prepareStep: ({ step }) => ({ activeTools: step === 3 ? ['pay'] : ['look', 'helper'] }),
    stopWhen: ({ step }) => step === stopsAt,
  })
  const helper = agentTool(agentWith(['Found.']), { name: 'helper', description: 'Helps' })
  const agent = agentWith(
    [LOOK, { calls: [{ name: 'helper', args: { prompt: 'Dig' } }] }, calling('pay', 'look'), 'Paid.'],
    {
      tools: [look, helper, tool('pay', () => 'paid')],
      permissions: { durable: true, rules: [{ tool: 'helper', action: 'allow' }] },
      siblingAbort: false,
      ...watched.hooks,
    },
  )
  return { agent, seen: watched.seen }
}

test.each([
  [3, 'stopped', ['after 3, 5 tokens']],
  [0, 'completed', ['after 3, 5 tokens', 'before 4, 5 tokens', 'after 4, 6 tokens']],
])(
  'after an approval in another runtime the call runs, and steps and usage go on (%#)',
  async (stopsAt, status, later) => {
    const { agent, seen } = payer(stopsAt)
    const dataDir = scratchDir()
    const { runtime, session } = await startSession(agent, { dataDir })
    const { waiting } = await (await session.prompt('Go')).result
    expect(seen.splice(0).at(-1)).toBe('before 3, 3 tokens')
    await runtime.close()

    const reopened = await (await startRuntime(agent, { dataDir })).openSession(session.id)
    const result = await (await reopened.replyPermission(waiting[0].requestId, { reply: 'allow' })).result
    expect([result.status, seen]).toEqual([status, later])
    expect(statusesOf(result)).toMatchObject({ pay: 'succeeded', look: 'failed' })
  },
)

test('without a session too, and a call that was left open still cannot use a tool that its step lacked', async () => {
  const { agent, seen } = payer(3)
  const { messages, waiting } = await agent.run('Go').result
  // As a crash leaves a call that was still queued.
  const history = structuredClone(messages)
  Object.assign(
    history.at(-1).parts.find(({ callId }) => callId === 'look'),
    { status: 'pending', content: '' },
  )
  const result = await agent.run(undefined, { history, answers: { [waiting[0].requestId]: 'allow' } }).result
  expect([result.status, seen.at(-1)]).toEqual(['stopped', 'after 3, 5 tokens'])
  expect(statusesOf(result)).toMatchObject({ pay: 'succeeded', look: 'failed' })
})

test.each([
  [2, ['after 2, 2 tokens']],
  [3, ['after 2, 2 tokens', 'before 3, 2 tokens', 'after 3, 3 tokens']],
])('a worker that takes a turn over asks stopWhen about its last step, and counts on (%#)', async (stopsAt, later) => {
  const [store, dataDir, hanging] = [new MemoryStore(), scratchDir(), latch()]
  const workerWith = (hooks) =>
    new TurnWorker({ agent: new Agent({ model: scriptedModel(() => LOOK), tools: [look], ...hooks }), store, dataDir })
  const runtime = await createPooledRuntime({ store, pool: { home: 'here', wake: async () => {}, nudge() {} } })
  onTestFinished(() => runtime.close())
  const session = await runtime.createSession()
  const run = await session.prompt('Go')

  const leaving = workerWith({ stopWhen: ({ step }) => step === 2 && (hanging.open() ?? never()) })
  const left = leaving.runNext(session.id)
  await hanging.opened
  await Promise.all([leaving.close(0), left])

  const { seen, hooks } = watching({ stopWhen: ({ step }) => step === stopsAt })
  const next = workerWith(hooks)
  onTestFinished(() => next.close(0))
  await next.runNext(session.id)
  expect(await run.result).toMatchObject({ status: 'stopped', cause: { source: 'stop-when' } })
  expect(seen).toEqual(later)
})
