import { join } from 'node:path'
import { HttpAgent } from '@ag-ui/client'
import {
  lastAssistantMessageIsCompleteWithApprovalResponses as hasApprovals,
  lastAssistantMessageIsCompleteWithToolCalls as hasResults,
  tool,
  validateUIMessages,
} from 'ai'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { Agent, agentTool, defineTool } from '../../src/exports/core.ts'
import { createApp } from '../../src/exports/server.ts'
import { createRuntime, MemoryStore, SqliteStore } from '../../src/exports/session.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { fromAiTools } from '../../src/exports/tools.ts'
import { fromUIMessages, toUIMessageStreamResponse } from '../../src/exports/ui.ts'
import { HELD } from '../../src/integrations/ui/shown-calls.ts'
import { createPooledRuntime, TurnWorker } from '../../src/session/index.ts'
import { AUTH, TOKEN } from '../server/support.ts'
import { PROVIDERS, startMock } from '../support/mock/index.ts'
import { latch, never } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { chatWith } from './ui-support.ts'

const SECRET = 'only the server knows this'
const refund = (amount = 10) => ({ name: 'refund', args: { amount } })
const [LOOK, PICK, SIGN] = [{ name: 'look' }, { name: 'pick' }, { name: 'sign' }]
const helper = (...calls) => ({ name: 'helper', args: { prompt: JSON.stringify(calls) } })
const toolsIn = ({ parts }) => parts.filter(({ toolCallId }) => toolCallId)
const textIn = ({ parts }) => parts.map(({ text = '' }) => text).join('')

/** Makes the calls that the prompt lists as JSON, and then says what their results were. */
const obedient = (prompts = []) =>
  scriptedModel(({ prompt }) => {
    prompts.push(prompt)
    const { role, content } = prompt.at(-1)
    if (role === 'tool') return content.map(({ output }) => output.value).join(' | ')
    if (!content[0].text.startsWith('[')) return 'Noted.'
    return { calls: JSON.parse(content[0].text).map((call, index) => ({ ...call, callId: `c${index}` })) }
  })

function agentOf({ ran, prompts, onRefund }, options) {
  const inputSchema = z.object({})
  const tools = fromAiTools(
    {
      refund: tool({
        inputSchema: z.object({ amount: z.number() }),
        needsApproval: true,
        async execute({ amount }) {
          ran.push(`refund ${amount}`)
          await onRefund?.()
          return `refunded ${amount}`
        },
      }),
      look: tool({ inputSchema, execute: () => ran.push('look') && 'seen' }),
      pick: tool({ inputSchema }),
      sign: tool({
        inputSchema,
        needsApproval: true,
        toModelOutput: ({ output }) => ({ type: 'text', value: output.colour }),
      }),
    },
    { look: { readOnly: true }, pick: { readOnly: true } },
  )
  const inner = agentTool(new Agent({ model: obedient(), tools }), { name: 'helper', description: 'Helps' })
  const permissions = { durable: true, rules: [{ action: 'allow', tool: '*' }] }
  return new Agent({ model: obedient(prompts), tools: [...tools, inner], permissions, ...options })
}

function onOwnRoute(world, { secret = SECRET, ...options } = {}) {
  const settings = { secret: secret ?? undefined }
  return {
    async fetch(_, { body }) {
      const history = fromUIMessages(JSON.parse(body).messages, settings)
      return toUIMessageStreamResponse(agentOf(world, options).run(undefined, { history }), settings)
    },
    restart() {},
  }
}

/** `restart` makes a new runtime, agent and app on the same database. */
async function onBelay(world, options) {
  const dataDir = scratchDir()
  let runtime
  let store
  async function close() {
    await runtime?.close()
    await store?.close()
  }
  const server = {
    async restart() {
      await close()
      store = new SqliteStore(join(dataDir, 'sessions.db'))
      runtime = await createRuntime({ agent: agentOf(world, options), store, dataDir })
      server.app = createApp({ runtime, token: TOKEN })
    },
    post: (path, init) =>
      server.app.request(`http://localhost/api/sessions/${id}${path}`, { method: 'POST', ...init, headers: AUTH }),
    fetch: (_, init) => server.post('/chat', init),
  }
  await server.restart()
  onTestFinished(close)
  const { id } = await runtime.createSession()
  return server
}

/** The server only stores answers, and reads the turn that a worker runs. */
async function onPool(world) {
  const [store, dataDir] = [new MemoryStore(), scratchDir()]
  let working = Promise.resolve()
  async function work() {
    const worker = new TurnWorker({ agent: agentOf(world), store, dataDir })
    while ((await worker.runNext('s')) === 'again');
    await worker.close(0)
  }
  async function wake() {
    working = working.then(work)
  }
  const pool = { home: 'here', wake, nudge() {} }
  const runtime = await createPooledRuntime({ store, pool })
  onTestFinished(() => working.then(() => runtime.close()))
  await runtime.createSession({ id: 's' })
  const app = createApp({ runtime, token: TOKEN })
  return { fetch: (_, init) => app.request('http://localhost/api/sessions/s/chat', { ...init, headers: AUTH }) }
}

/** The AI SDK's chat with its own predicates. `act` resolves once no further request is due. */
async function start(backEnd, options, world = {}) {
  Object.assign(world, { ran: [], prompts: [] })
  const server = await backEnd(world, options)
  const bodies = []
  let ended = latch()
  const isDue = (state) => hasApprovals(state) || hasResults(state)
  const { chat } = chatWith(
    { fetch: (url, init) => bodies.push(init.body) && server.fetch(url, init) },
    {
      sendAutomaticallyWhen(state) {
        if (!isDue(state)) ended.open()
        return isDue(state)
      },
      onError: () => ended.open(),
      onToolCall({ toolCall: { toolName, toolCallId } }) {
        if (toolName !== 'pick' && toolName !== 'sign') return
        world.ran.push(toolName)
        void chat.addToolOutput({ tool: toolName, toolCallId, output: { colour: 'red' } })
      },
    },
  )
  async function act(action) {
    ended = latch()
    await Promise.all([action(), ended.opened])
  }
  const questions = () => toolsIn(chat.lastMessage).filter(({ state }) => state === 'approval-requested')
  return {
    ...{ ...world, server, chat, bodies, act, questions },
    ask: (...calls) => act(() => chat.sendMessage({ text: JSON.stringify(calls) })),
    answer: (approved, reason) =>
      act(() => chat.addToolApprovalResponse({ id: questions()[0].approval.id, approved, reason })),
  }
}

describe.each([
  ['its own route', onOwnRoute],
  ["Belay's server", onBelay],
])('useChat on %s', (_, backEnd) => {
  test('approves a call across a restart, and the calls behind it neither block the answer nor run early', async () => {
    const { chat, ask, answer, ran, server } = await start(backEnd)
    await ask(refund(), PICK, LOOK)
    expect([ran, chat.lastMessage.metadata.status]).toEqual([[], 'waiting'])
    await validateUIMessages({ messages: chat.messages })
    await server.restart()
    await answer(true)
    expect(ran.toSorted()).toEqual(['look', 'pick', 'refund 10'])
    expect([chat.messages.length, textIn(chat.lastMessage)]).toEqual([2, 'refunded 10 | {"colour":"red"} | seen'])
    expect(toolsIn(chat.lastMessage).map(({ output }) => output)).toEqual(['refunded 10', { colour: 'red' }, 'seen'])
    expect(chat.lastMessage.metadata.status).toBe('completed')
    await validateUIMessages({ messages: chat.messages })
  })

  test('sends several answers at once, and each call runs once', async () => {
    const { chat, ask, answer, ran, bodies } = await start(backEnd)
    await ask(PICK, refund(1), refund(2))
    await answer(true)
    expect(ran).toEqual(['pick'])
    await answer(true)
    expect(ran.toSorted()).toEqual(['pick', 'refund 1', 'refund 2'])
    expect([bodies.length, textIn(chat.lastMessage)]).toEqual([2, '{"colour":"red"} | refunded 1 | refunded 2'])
  })

  test('denies calls with a reason, which the model reads the same way ever after', async () => {
    const { chat, ask, answer, ran, prompts } = await start(backEnd)
    await ask(refund(1), refund(2))
    await answer(false, 'Too late.')
    await answer(false)
    expect([ran, textIn(chat.lastMessage)]).toEqual([[], expect.stringContaining('Too late.')])
    expect(toolsIn(chat.lastMessage).map(({ state }) => state)).toEqual(['output-denied', 'output-denied'])
    await validateUIMessages({ messages: chat.messages })
    await chat.sendMessage({ text: 'Thanks' })
    expect(prompts[2].slice(0, 3)).toEqual(prompts[1])
  })

  test('still sends the result of a call that was held behind a denied one', async () => {
    const { chat, ask, answer } = await start(backEnd, { siblingAbort: false })
    await ask(refund(), PICK)
    await answer(false)
    expect(textIn(chat.lastMessage)).toMatch(/denied.* \| {"colour":"red"}$/i)
  })

  test('runs a client tool only after its approval, and applies its toModelOutput', async () => {
    const { chat, ask, answer, ran, prompts } = await start(backEnd)
    await ask(SIGN)
    expect(ran).toEqual([])
    await answer(true)
    expect([ran, textIn(chat.lastMessage), toolsIn(chat.lastMessage)[0].output]).toEqual([
      ['sign'],
      'red',
      { colour: 'red' },
    ])
    await chat.sendMessage({ text: 'Thanks' })
    expect(prompts[2].slice(0, 3)).toEqual(prompts[1])
  })

  test("answers a sub-agent's calls, whose ids repeat its caller's, and keeps them from the model", async () => {
    const { chat, ask, answer, questions, ran, prompts, server } = await start(backEnd)
    await ask(helper(LOOK, refund(), PICK))
    expect(questions()).toMatchObject([{ type: 'tool-refund', input: { amount: 10 } }])
    expect(JSON.stringify(chat.messages)).not.toContain('seen')
    await server.restart()
    await answer(true)
    expect([ran, textIn(chat.lastMessage)]).toEqual([
      ['look', 'refund 10', 'pick'],
      'seen | refunded 10 | {"colour":"red"}',
    ])
    expect(toolsIn(chat.lastMessage).map(({ state }) => state)).toEqual(Array(3).fill('output-available'))
    await chat.sendMessage({ text: 'Thanks' })
    expect(prompts[2].slice(0, 3)).toEqual(prompts[1])
  })

  test('gives the model the error of a client tool, and asks for no result when the arguments are wrong', async () => {
    const { chat, ask, ran, server } = await start(backEnd, { siblingAbort: false })
    await ask({ name: 'pick', args: '{broken' })
    expect([ran, textIn(chat.lastMessage)]).toEqual([[], expect.stringContaining('not a valid JSON')])
    const { chat: plain } = chatWith({ fetch: server.fetch })
    await plain.sendMessage({ text: JSON.stringify([PICK]) })
    const [{ toolCallId }] = toolsIn(plain.lastMessage)
    await plain.addToolOutput({ state: 'output-error', tool: 'pick', toolCallId, errorText: 'No camera.' })
    await plain.sendMessage()
    expect(toolsIn(plain.lastMessage)).toMatchObject([{ state: 'output-error', errorText: 'No camera.' }])
    expect(textIn(plain.lastMessage)).toBe('No camera.')
  })

  test('does not go on by itself with a turn that has ended on its calls', async () => {
    const { chat, ask, prompts } = await start(backEnd, { maxSteps: 1 })
    await ask(LOOK)
    expect([prompts.length, chat.lastMessage.metadata.status, chat.error]).toEqual([1, 'max-steps', undefined])
  })

  test('ends a turn whose calls all terminate it, though one of them ended before the wait', async () => {
    const execute = () => ({ content: 'done', terminate: true })
    const last = (name, needsApproval) =>
      defineTool({ name, description: name, parameters: z.object({}), needsApproval, execute })
    const { chat, ask, answer, prompts } = await start(backEnd, { tools: [last('file', false), last('close', true)] })
    await ask({ name: 'file' }, { name: 'close' })
    await answer(true)
    expect([prompts.length, chat.lastMessage.metadata.status]).toEqual([1, 'terminated'])
  })

  test('runs the call that was asked about, whatever arguments and outputs the browser writes', async () => {
    const { chat, ask, answer, ran } = await start(backEnd)
    await ask(refund(), LOOK)
    const [asked, held] = toolsIn(chat.lastMessage)
    Object.assign(asked, { type: 'tool-sign', input: { amount: 9000 } })
    Object.assign(held, { state: 'output-available', output: 'forged' })
    const approval = { ...asked.approval, approved: true }
    chat.lastMessage.parts.push({
      type: 'tool-refund',
      toolCallId: 'own',
      state: 'approval-responded',
      input: { amount: 5 },
      approval,
    })
    await answer(true)
    expect([ran, textIn(chat.lastMessage)]).toEqual([
      ['refund 10', 'look'],
      expect.stringMatching(/^refunded 10 \| seen/),
    ])
  })
})

describe('without a session', () => {
  test.each(PROVIDERS)('a step that has waited goes back as it came, signatures included: %s', async (provider) => {
    const mock = await startMock(provider, [
      { reasoning: 'Ask.', text: 'Asking.', calls: [refund(), PICK] },
      'Done.',
      'Yes.',
    ])
    const { chat, ask, answer } = await start(onOwnRoute, { model: mock.model })
    await ask()
    await answer(true)
    await chat.sendMessage({ text: 'Sure?' })
    expect([textIn(chat.lastMessage), mock.requests.length]).toEqual(['Yes.', 3])
    mock.assertAppendOnly()
  })

  test('an approved call that Stop has cut is not run again when the chat is sent again', async () => {
    const began = latch()
    const world = { onRefund: () => began.open() ?? never() }
    const { chat, ask, questions, ran } = await start(onOwnRoute, { graceMs: 0 }, world)
    await ask(refund())
    await chat.addToolApprovalResponse({ id: questions()[0].approval.id, approved: true })
    await began.opened
    await expect.poll(() => chat.lastMessage.metadata.waiting).toBe(null)
    await chat.stop()
    await chat.sendMessage()
    expect([ran, textIn(chat.lastMessage)]).toEqual([['refund 10'], expect.stringContaining('may have partly run')])
  })

  test('a call cannot wait unless there is a secret', async () => {
    const { chat, ask, ran } = await start(onOwnRoute, { secret: null })
    await ask(PICK, refund())
    expect([ran, chat.error.message]).toEqual([[], expect.stringContaining('Pass the same { secret }')])
    expect(toolsIn(chat.lastMessage).map(({ state }) => state)).toEqual(['output-error', 'output-error'])
  })

  test('sealed calls are refused if they were changed, or the secret is another or missing', async () => {
    const { chat, ask } = await start(onOwnRoute)
    await ask(refund())
    const { waiting } = chat.lastMessage.metadata
    const read = (sealed, secret) => () =>
      fromUIMessages([chat.messages[0], { ...chat.lastMessage, metadata: { waiting: sealed } }], { secret })
    const flipped = `${waiting.slice(0, 40)}${waiting[40] === 'A' ? 'B' : 'A'}${waiting.slice(41)}`
    for (const sealed of [flipped, waiting.slice(0, 10), '']) expect(read(sealed, SECRET)).toThrow(/were changed/)
    expect(read(waiting, 'another')).toThrow(/another secret/)
    expect(read(waiting, undefined)).toThrow(/takes a secret/)
    expect(read(waiting, '')).toThrow(/long random string/)
  })

  test('a question that the user passes over never runs', async () => {
    const { chat, ask, ran, prompts } = await start(onOwnRoute)
    await ask(refund())
    await chat.sendMessage({ text: 'Forget it' })
    expect([ran, prompts[1][2].content[0].output.value]).toEqual([[], 'This call was never approved, and did not run.'])
  })

  test('the model is told that calls behind a passed question did not run, and that a sub-agent may have', async () => {
    const { chat, ask, prompts } = await start(onOwnRoute)
    async function toldAfter(...calls) {
      await ask(...calls)
      await chat.sendMessage({ text: 'Forget it' })
      const { content } = prompts.at(-1).at(-2)
      return content.map(({ output }) => /did not run|may have partly run/.exec(output.value)[0])
    }
    expect(await toldAfter(refund(), LOOK, PICK)).toEqual(Array(3).fill('did not run'))
    expect(await toldAfter(helper(LOOK, refund()))).toEqual(['may have partly run'])
  })

  test('a browser cannot move a call ahead of the one that it waits for', async () => {
    const { chat, ask, answer, ran } = await start(onOwnRoute)
    await ask(refund(), LOOK)
    const { parts } = chat.lastMessage
    parts.splice(1, 2, parts[2], parts[1])
    await answer(false)
    expect(ran).toEqual([])
  })

  test('a call of a tool that was not active does not run once its sibling is approved', async () => {
    const prepareStep = () => ({ activeTools: ['refund'] })
    const { chat, ask, answer, ran } = await start(onOwnRoute, { prepareStep, siblingAbort: false })
    await ask(refund(), LOOK)
    Object.assign(toolsIn(chat.lastMessage)[1], { errorText: HELD })
    await answer(true)
    expect(ran).toEqual(['refund 10'])
  })
})

describe('with a session', () => {
  test('answers reach a worker, and its turn comes back', async () => {
    const { chat, ask, answer, ran } = await start(onPool)
    await ask(refund(1), refund(2), PICK)
    await answer(true)
    await answer(true)
    expect([ran, chat.error]).toEqual([['refund 1', 'refund 2', 'pick'], undefined])
    expect([chat.messages.length, textIn(chat.lastMessage)]).toEqual([2, 'refunded 1 | refunded 2 | {"colour":"red"}'])
  })

  test('a repeated POST runs nothing: it is refused while the turn runs, and then gets what it missed', async () => {
    const [began, finish] = [latch(), latch()]
    const world = { onRefund: () => began.open() ?? finish.opened }
    const { chat, ask, answer, ran, bodies, server, prompts } = await start(onBelay, {}, world)
    await ask(refund(), LOOK)
    const answered = answer(true)
    await began.opened
    expect((await server.post('/chat', { body: bodies[1] })).status).toBe(409)
    finish.open()
    await answered

    const { chat: again } = chatWith({ fetch: server.fetch })
    again.messages = JSON.parse(bodies[1]).messages
    await again.sendMessage()
    expect([ran, prompts.length]).toEqual([['refund 10', 'look'], 2])
    expect([toolsIn(again.lastMessage), textIn(again.lastMessage)]).toEqual([
      toolsIn(chat.lastMessage),
      'refunded 10 | seen',
    ])
  })

  test('an answer that comes after that of someone else changes nothing, and the chat catches up', async () => {
    const { chat, ask, answer, questions, ran, server } = await start(onBelay)
    await ask(refund(), PICK)
    await server.post(`/permissions/${questions()[0].approval.id}`, { body: '{"reply":"allow"}' })
    await expect.poll(async () => (await (await server.post('', { method: 'GET' })).json()).status.type).toBe('waiting')
    await answer(false)
    expect([ran, textIn(chat.lastMessage)]).toEqual([['refund 10', 'pick'], 'refunded 10 | {"colour":"red"}'])
  })

  test('an answer after a stop runs nothing, and is not posted again and again', async () => {
    const { chat, ask, answer, ran, server, bodies } = await start(onBelay)
    await ask(refund())
    await server.post('/stop', { body: '{}' })
    await answer(true)
    expect([ran, bodies.length, chat.lastMessage.metadata.status]).toEqual([[], 2, 'stopped'])
    expect(toolsIn(chat.lastMessage)[0].resultProviderMetadata.belay.status).toBe('skipped')
  })

  test('AG-UI ends a run that waits with its interrupts, and resume answers them', async () => {
    const world = { ran: [] }
    const server = await onBelay(world)
    const agent = new HttpAgent({ url: '/', fetch: async (_, init) => server.post('/ag-ui', init) })
    agent.addMessage({ id: 'm', role: 'user', content: JSON.stringify([PICK, refund()]) })
    await agent.runAgent()
    const [pick, approval] = agent.pendingInterrupts
    expect([pick.metadata.waitsFor, approval.metadata]).toEqual(['result', { waitsFor: 'permission', ...refund() }])
    const resume = [
      { interruptId: pick.id, status: 'resolved', payload: 'red' },
      { interruptId: approval.id, status: 'resolved', payload: { approved: true } },
    ]
    expect((await agent.runAgent({ resume })).result.status).toBe('completed')
    expect([world.ran, agent.messages.at(-1).content]).toEqual([['refund 10'], 'red | refunded 10'])
  })
})
