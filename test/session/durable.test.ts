import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { Agent, agentTool, applyEvent, clientTool, defineTool } from '../../src/exports/core.ts'
import { MemoryStore, SqliteStore } from '../../src/exports/session.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { createPooledRuntime, TurnWorker } from '../../src/session/index.ts'
import { emptySchema, hasPostgres, openStore, startPostgres } from '../support/postgres.ts'
import { callsOf, eventsOf, latch, tool, until, untilAborted } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { linesOf, startRuntime } from '../support/sessions.ts'

let postgres
afterAll(async () => (await postgres)?.close())

function onSqlite() {
  const path = join(scratchDir(), 'sessions.db')
  return () => {
    const store = new SqliteStore(path)
    onTestFinished(() => store.close())
    return store
  }
}

async function onPostgres() {
  postgres ??= startPostgres()
  const url = await emptySchema((await postgres).url)
  return () => openStore(url)
}

const refund = (amount = 10) => ({ name: 'refund', args: { amount } })
const call = (name, args = {}) => ({ name, args })
const statuses = (messages) => callsOf(messages).map(({ status }) => status)
const asked = (request) => JSON.stringify(request.prompt)

/** Makes the calls that the prompt lists as JSON, and then says what their results were. */
const obedient = (requests = []) =>
  scriptedModel((request) => {
    requests.push(request)
    const last = request.prompt.at(-1)
    if (last.role === 'tool') return last.content.map(({ output }) => output.value).join(' | ')
    return last.content[0].text.startsWith('[') ? { calls: JSON.parse(last.content[0].text) } : 'Noted.'
  })

/** Each `deploy` is a new runtime and a new agent on the same database. `ran` lists what all their tools did. */
function setUp(connect = onSqlite()) {
  const [ran, requests] = [[], []]
  const tools = [
    defineTool({
      name: 'refund',
      description: 'Refunds',
      parameters: z.object({ amount: z.number().max(100), path: z.string().optional() }),
      execute: ({ amount }, { context }) => ran.push(`refund ${amount}${context.user ?? ''}`) && `refunded ${amount}`,
    }),
    tool('look', () => ran.push('look') && 'seen', { readOnly: true }),
    clientTool({ name: 'pick', description: 'Asks the page', parameters: z.looseObject({}), readOnly: true }),
  ]
  const agentWith = ({ more = [], permissions, ...options } = {}) => {
    const helper = agentTool(new Agent({ model: obedient(), tools }), { name: 'helper', description: 'Helps' })
    const all = [...tools, helper, ...more]
    return new Agent({
      model: obedient(requests),
      tools: all,
      permissions: { durable: true, ...permissions },
      ...options,
    })
  }
  let runtime
  async function deploy(options) {
    await runtime?.close()
    const store = connect()
    runtime = await startRuntime(typeof options === 'function' ? options : agentWith(options), { store })
    return (await store.get('s')) ? runtime.openSession('s') : runtime.createSession({ id: 's' })
  }
  /** Runs a turn until it waits, and gives the ids of its requests. */
  async function park(session, calls, options) {
    await using run = await session.prompt(JSON.stringify(calls), options)
    const result = await run.result
    expect(result.status).toBe('waiting')
    return result.waiting.map(({ requestId }) => requestId)
  }
  return { ran, requests, agentWith, deploy, park, connect, runtime: () => runtime }
}

const answer = async (session, id, given) => (await session.replyPermission(id, given)).result
const allow = (session, id, more) => answer(session, id, { reply: 'allow', ...more })

describe.for([
  ['SQLite', onSqlite, true],
  ['Postgres', onPostgres, hasPostgres],
])('on %s', ([, open, isThere]) => {
  test.runIf(isThere)('a turn that waits holds no lease, and an answer after a deploy runs its call once', async () => {
    const { ran, requests, deploy, park, connect } = setUp(await open())
    const [id] = await park(await deploy(), [refund()])
    expect(await connect().get('s')).not.toHaveProperty('lease')

    const session = await deploy()
    const events = session.events()
    expect(await session.status()).toEqual({ type: 'waiting' })
    expect(await session.pendingPermissions()).toEqual([
      { requestId: id, callId: expect.any(String), name: 'refund', args: { amount: 10 } },
    ])
    const result = await allow(session, id, { by: 'Manager', reason: 'A good customer.', args: { amount: 7 } })
    expect(result).toMatchObject({ status: 'completed', text: expect.stringContaining('refunded 7') })
    expect(ran).toEqual(['refund 7'])
    expect(callsOf(result.messages)).toMatchObject([
      { args: { amount: 10 }, approval: { by: 'Manager', args: { amount: 7 } } },
    ])
    expect(requests).toHaveLength(2)
    expect(asked(requests[1])).toMatch(/^(?!.*Manager).*changed the arguments.*7.*A good customer/)

    let messages = []
    for await (const event of events) {
      messages = applyEvent(messages, event)
      if (event.type === 'finish') break
    }
    expect(messages).toEqual(await session.messages())
    expect(await session.status()).toEqual({ type: 'idle' })
  })

  test.runIf(isThere)('of answers that come at once in several runtimes, one counts', async () => {
    const { ran, agentWith, deploy, park, connect } = setUp(await open())
    const [id] = await park(await deploy(), [refund()])
    const runtimes = await Promise.all([1, 2, 3].map(() => startRuntime(agentWith(), { store: connect() })))
    const sessions = await Promise.all(runtimes.map((runtime) => runtime.openSession('s')))
    const answers = await Promise.allSettled(sessions.map((session) => allow(session, id)))
    expect(answers.map(({ value, reason }) => value?.status ?? reason.code).sort()).toEqual([
      'completed',
      'request-not-found',
      'request-not-found',
    ])
    expect(ran).toEqual(['refund 10'])
  })

  test.runIf(isThere).each(['one runtime', 'two runtimes'])(
    'two answers at once in %s are both taken',
    async (where) => {
      const { ran, agentWith, deploy, park, connect } = setUp(await open())
      const session = await deploy()
      const ids = await park(session, [refund(1), refund(2)])
      const deployed = await deploy()
      const other =
        where === 'one runtime'
          ? deployed
          : await (await startRuntime(agentWith(), { store: connect() })).openSession('s')
      await Promise.all([allow(other, ids[1]), allow(deployed, ids[0])])
      await expect.poll(() => deployed.status()).toEqual({ type: 'idle' })
      expect(ran).toEqual(['refund 1', 'refund 2'])
    },
  )
})

test('all questions of a reply are put at once, and calls keep their order whichever is answered first', async () => {
  const { ran, deploy, park } = setUp()
  const [first, second] = await park(await deploy(), [call('look'), refund(1), call('look'), refund(2)])
  expect(ran).toEqual(['look'])
  expect(await allow(await deploy(), second)).toMatchObject({ status: 'waiting', waiting: [{ requestId: first }] })
  const session = await deploy()
  expect([ran, await session.pendingPermissions()]).toMatchObject([['look'], [{ requestId: first }]])
  expect(await allow(session, first)).toMatchObject({ status: 'completed' })
  expect(ran).toEqual(['look', 'refund 1', 'look', 'refund 2'])
})

test('a denial gives the model its reason, and withdraws the later questions of its reply', async () => {
  const { ran, deploy, park } = setUp()
  const session = await deploy()
  const [first, second] = await park(session, [refund(1), refund(2)])
  const run = await session.replyPermission(first, { reply: 'deny', reason: 'Too late.' })
  const result = await run.result
  expect([statuses(result.messages), ran]).toEqual([['denied', 'skipped'], []])
  expect(result.text).toContain('Too late.')
  expect(await until(run, 'permission-replied', { requestId: second })).toMatchObject({ reply: 'cancelled' })
})

test('a call that fails ends the calls of its reply that wait', async () => {
  const { deploy } = setUp()
  const session = await deploy()
  const result = await (await session.prompt(JSON.stringify([refund(), call('pick'), call('missing')]))).result
  expect([result.status, statuses(result.messages)]).toEqual(['completed', ['skipped', 'skipped', 'failed']])
})

test.each([
  ['arguments of the wrong shape', { reply: 'allow', args: { amount: 500 } }, /amount/],
  ['arguments that a rule forbids', { reply: 'allow', args: { amount: 1, path: 'locked' } }, /rule forbids/],
  ['arguments that are no object', { reply: 'allow', args: 5 }, /args must be/],
  ['arguments with a denial', { reply: 'deny', args: {} }, /denied takes no args/],
  ['an unknown reply', { reply: 'yes' }, /allow, always, deny/],
  ['an unknown field', { reply: 'allow', arg: {} }, /no field "arg"/],
  ['a reason that is no text', { reply: 'allow', reason: 5 }, /reason must be/],
  ['nothing', undefined, /allow, always, deny/],
])('an answer with %s is refused, and leaves the turn as it was', async (_, given, problem) => {
  for (const durable of [true, false]) {
    const { ran, deploy } = setUp()
    const session = await deploy({
      permissions: { durable, rules: [{ action: 'deny', tool: 'refund', pattern: 'locked' }] },
    })
    const run = await session.prompt(JSON.stringify([refund()]))
    const { requestId } = await until(run, 'permission-asked')
    if (durable) await run.result
    const before = [await session.messages(), await session.pendingPermissions()]
    await expect(session.replyPermission(requestId, given)).rejects.toThrow(problem)
    expect([await session.messages(), await session.pendingPermissions(), ran]).toEqual([...before, []])
    expect(await allow(session, requestId, { args: { amount: 5 } })).toMatchObject({ status: 'completed' })
    expect(ran).toEqual(['refund 5'])
  }
})

test('beforeToolCall sees changed arguments too', async () => {
  const { ran, deploy, park } = setUp()
  const session = await deploy({
    beforeToolCall: ({ call }) => (call.args.amount > 50 ? { deny: 'Too much.' } : undefined),
  })
  const [id] = await park(session, [refund()])
  expect([statuses((await allow(session, id, { args: { amount: 60 } })).messages), ran]).toEqual([['denied'], []])
})

test('a stop cancels a waiting turn, and the session refuses other work until then', async () => {
  const { ran, deploy, park } = setUp()
  const [id] = await park(await deploy(), [call('helper', { prompt: JSON.stringify([refund()]) }), refund()])
  const session = await deploy()
  const [{ id: messageId }] = await session.messages()
  for (const work of [session.prompt('Hi.'), session.revert({ messageId })])
    await expect(work).rejects.toMatchObject({ code: 'busy' })
  const fork = await session.fork()
  expect(await (await fork.prompt('Hi.')).result).toMatchObject({ status: 'completed' })

  const events = session.events()
  await until({ [Symbol.asyncIterator]: () => ({ next: () => events.next() }) }, 'permission-asked')
  await session.stop('auto', { wait: false })
  expect(await until(events, 'finish')).toMatchObject({ status: 'stopped', cause: { source: 'user' } })
  const messages = await session.messages()
  expect([statuses(messages), statuses(callsOf(messages)[0].transcript)]).toEqual([['aborted', 'skipped'], ['skipped']])
  expect(callsOf(messages)[1].content).toContain('the run was stopped')
  await expect(session.replyPermission(id, 'allow')).rejects.toMatchObject({ code: 'request-not-found' })
  expect([(await (await session.prompt('Hi.')).result).status, ran]).toEqual(['completed', []])
})

test.each(['tool-waiting', 'permission-asked', 'batch-end', 'step-finish'])(
  'a stop at %s leaves nothing waiting, but a shutdown does',
  async (type) => {
    for (const isShutdown of [false, true]) {
      const { ran, deploy, runtime } = setUp()
      const session = await deploy()
      let ending
      runtime().events.subscribeCallback({
        types: type,
        callback: () => (ending ??= isShutdown ? runtime().close() : session.stop('force')),
      })
      const { status } = await (await session.prompt(JSON.stringify([refund()]))).result
      await ending
      const next = await deploy()
      const pending = await next.pendingPermissions()
      expect([status, pending.length, statuses(await next.messages())]).toEqual(
        isShutdown ? ['waiting', 1, ['pending']] : ['aborted', 0, ['skipped']],
      )
      if (isShutdown)
        expect([(await allow(next, pending[0].requestId)).status, ran]).toEqual(['completed', ['refund 10']])
    }
  },
)

test('a shutdown between an answer and its call refuses the answer, and the question is put again', async () => {
  const { ran, deploy, park, runtime } = setUp()
  const session = await deploy()
  const [id] = await park(session, [refund()])
  runtime().events.subscribeCallback({ types: 'permission-replied', callback: () => runtime().close() })
  await expect(allow(session, id)).rejects.toMatchObject({ code: 'not-resumed' })
  const next = await deploy()
  expect(await until(next.events(), 'permission-asked')).toMatchObject({ requestId: id })
  expect([(await allow(next, id)).status, ran]).toEqual(['completed', ['refund 10']])
})

test("a shutdown while an approved call's start is being written puts its question again", async () => {
  const connect = onSqlite()
  let onStart
  const { ran, deploy, park, runtime } = setUp(() => {
    const store = connect()
    const update = store.update.bind(store)
    store.update = async (...args) => {
      const record = await update(...args)
      if (record.turn?.started.length) onStart?.()
      return record
    }
    return store
  })
  const session = await deploy()
  const [id] = await park(session, [refund()])
  onStart = () => runtime().close()
  await expect(allow(session, id)).rejects.toMatchObject({ code: 'not-resumed' })
  onStart = undefined
  const next = await deploy()
  const { status, messages } = await allow(next, id)
  expect([status, ran]).toEqual(['completed', ['refund 10']])
  // The first attempt never began, which must not hide the second from an undo.
  const { stays } = await next.previewRevert({ messageId: messages[0].id })
  expect(stays.filter(({ message }) => message.includes('refund'))).toHaveLength(1)
})

test('an answer that comes while another call runs is taken by the same run, and a shutdown cuts only that call', async () => {
  for (const isShutdown of [false, true]) {
    const { ran, deploy } = setUp()
    const { open, opened } = latch()
    const slow = tool('slow', (_, { signal }) => Promise.race([opened, untilAborted(signal)]), { readOnly: true })
    let session = await deploy({ more: [slow] })
    const run = await session.prompt(JSON.stringify([call('slow'), refund()]))
    const { requestId } = await until(run, 'permission-asked')
    await until(run, 'tool-start')
    if (isShutdown) session = await deploy()
    await session.replyPermission(requestId, 'allow')
    open('done')
    await expect.poll(() => session.status()).toEqual({ type: 'idle' })
    expect([(await run.result).status, statuses(await session.messages()), ran]).toEqual(
      isShutdown
        ? ['waiting', ['aborted', 'succeeded'], ['refund 10']]
        : ['completed', ['succeeded', 'succeeded'], ['refund 10']],
    )
  }
})

test("a sub-agent's question is durable, and the sub-agent goes on where it was", async () => {
  const { ran, deploy, park } = setUp()
  const helper = (...calls) => call('helper', { prompt: JSON.stringify(calls) })
  const [first] = await park(await deploy(), [helper(call('look'), refund(1)), helper(refund(2))])
  const { waiting } = await allow(await deploy(), first)
  expect([ran, waiting]).toMatchObject([['look', 'refund 1'], [{ args: { amount: 2 } }]])
  const result = await allow(await deploy(), waiting[0].requestId)
  expect([result.text, ran]).toEqual(['seen | refunded 1 | refunded 2', ['look', 'refund 1', 'refund 2']])
})

test('a sub-agent that a tool starts by hand asks in its process, and says so', async () => {
  const { ran, agentWith, deploy } = setUp()
  const byHand = tool('byHand', async () => (await agentWith().run(JSON.stringify([refund()])).result).text, {
    readOnly: true,
  })
  const session = await deploy({ more: [byHand] })
  const run = await session.prompt(JSON.stringify([call('byHand')]))
  expect(await until(run, 'notice')).toMatchObject({ code: 'approval-not-durable' })
  await session.replyPermission((await until(run, 'permission-asked')).requestId, 'allow')
  expect([(await run.result).text, ran]).toEqual(['refunded 10', ['refund 10']])
})

test("a client's results resume the turn, and only exclusive calls wait for them", async () => {
  const { ran, deploy, park } = setUp()
  const alone = tool('alone', () => ran.push('alone') && 'ok', { readOnly: true, exclusive: true })
  const options = { more: [alone], permissions: { durable: false } }
  const [first, second] = await park(await deploy(options), [call('pick'), call('pick'), call('look'), call('alone')])
  const session = await deploy(options)
  expect([ran, await session.pendingPermissions(), (await session.pendingResults()).length]).toEqual([['look'], [], 2])
  await expect(session.replyPermission(first, 'allow')).rejects.toThrow('replyResult')
  await expect(session.replyResult(first, { content: 5 })).rejects.toMatchObject({ code: 'invalid-answer' })
  expect(await (await session.replyResult(second, { content: 'blue', details: { n: 1 } })).result).toMatchObject({
    status: 'waiting',
  })
  const result = await (await session.replyResult(first, 'red')).result
  expect([result.text, callsOf(result.messages)[1].details]).toEqual(['red | blue | seen | ok', { n: 1 }])
})

test('a client tool that needs approval is asked for its result only once it has that, and a stop says that it may have run', async () => {
  const { deploy, park } = setUp()
  const session = await deploy({ permissions: { rules: [{ action: 'ask', tool: 'pick' }] } })
  const [id] = await park(session, [call('pick')])
  expect(await session.pendingResults()).toEqual([])
  expect(await allow(session, id, { args: { a: 1 } })).toMatchObject({
    waiting: [{ waitsFor: 'result', args: { a: 1 } }],
  })
  expect([await session.pendingPermissions(), (await session.pendingResults()).length]).toEqual([[], 1])
  await session.stop()
  expect(callsOf(await session.messages())).toMatchObject([{ status: 'aborted' }])
})

test("a prompt's own context is never stored, and its turn is not resumed without one", async () => {
  const { ran, deploy, park, connect } = setUp()
  const [id] = await park(await deploy(), [refund()], { context: { user: ' for Secret' } })
  const [session, store] = [await deploy(), connect()]
  expect(JSON.stringify([await store.get('s'), await store.messages('s'), await store.events('s', 0)])).not.toContain(
    'Secret',
  )
  await expect(session.replyPermission(id, 'allow')).rejects.toMatchObject({ code: 'context-required' })
  await expect(allow(session, id, { context: null })).rejects.toMatchObject({ code: 'context-required' })
  await allow(session, id, { context: { user: ' for Again' } })
  expect(ran).toEqual(['refund 10 for Again'])
})

test('a misspelt option of a prompt is warned about', async () => {
  const warned = once(process, 'warning')
  await (await setUp().deploy()).prompt('Hi.', { contxt: {} })
  expect((await warned)[0].message).toContain('no option "contxt"')
})

test('a deploy whose agent cannot be made refuses the answer, and one that drops permissions still obeys it', async () => {
  const { ran, agentWith, deploy, park } = setUp()
  const [id] = await park(await deploy(), [refund()])
  await expect(allow(await deploy(() => Promise.reject(new Error('No key.'))), id)).rejects.toThrow('No key.')
  const session = await deploy(() => agentWith().with({ permissions: undefined }))
  expect([statuses((await answer(session, id, { reply: 'deny' })).messages), ran]).toEqual([['denied'], []])
})

test('prompts that come while a turn waits are taken after its answer', async () => {
  const { deploy, park } = setUp()
  const session = await deploy()
  const [id] = await park(session, [refund()])
  await session.prompt('Steered.', { whenBusy: 'steer' })
  const queued = await session.prompt('Queued.', { whenBusy: 'queue' })
  await allow(session, id)
  expect(linesOf((await queued.result).messages).slice(1)).toEqual([
    'user: Steered.',
    'assistant: Noted.',
    'user: Queued.',
    'assistant: Noted.',
  ])
})

test('waiting counts no step twice', async () => {
  const { deploy } = setUp()
  const session = await deploy({ maxSteps: 2, model: scriptedModel(() => ({ calls: [refund()] })) })
  let result = await (await session.prompt('Go.')).result
  while (result.status === 'waiting') result = await allow(session, result.waiting[0].requestId)
  expect([result.status, statuses(result.messages)]).toEqual(['max-steps', ['succeeded', 'succeeded']])
})

test('without a session, the history and the answers resume a turn', async () => {
  const { ran, agentWith } = setUp()
  const first = await agentWith().run(JSON.stringify([refund(), call('pick')]), { context: {} }).result
  const history = JSON.parse(JSON.stringify(first.messages))
  const resume = (history, answers) => agentWith().run(undefined, { history, answers, context: {} })
  const [{ requestId }] = first.waiting
  expect(await resume(history, { other: 'allow' }).result).toMatchObject({
    error: { code: 'request-not-found' },
    messages: history,
  })
  const wrong = resume(history, { [requestId]: { reply: 'allow', args: {} } })
  expect((await eventsOf(wrong)).find(({ type }) => type === 'notice')).toMatchObject({ code: 'invalid-answer' })
  expect(await wrong.result).toMatchObject({ status: 'waiting', messages: history })

  const second = await resume(history, { [requestId]: 'allow' }).result
  const last = await resume(second.messages, { [second.waiting[0].requestId]: { result: 'red' } }).result
  expect([last.status, last.text, ran]).toEqual(['completed', 'refunded 10 | red', ['refund 10']])
})

test('a call runs with the arguments that its question showed, or not at all', async () => {
  const { ran, deploy, park } = setUp()
  let count = 0
  const paying = (name, shape) => tool(name, (args) => ran.push(args) && 'paid', { parameters: z.object(shape) })
  const session = await deploy({
    more: [
      paying('pay', { id: z.number().default(() => ++count), cents: z.number().transform((euros) => euros * 100) }),
      paying('drift', { cents: z.number().transform(() => ++count) }),
    ],
  })
  const { waiting } = await (await session.prompt(JSON.stringify([call('pay', { cents: 2 })]))).result
  const shown = { id: count, cents: 200 }
  expect([waiting, await session.pendingPermissions()]).toMatchObject([[{ args: shown }], [{ args: shown }]])
  await allow(session, waiting[0].requestId)
  const [id] = await park(session, [call('drift', { cents: 2 })])
  expect([(await allow(session, id)).text, ran]).toEqual([expect.stringContaining('no longer those'), [shown]])
})

test('a refused call is not asked about again after a later wait of its turn', async () => {
  const { ran, deploy, park } = setUp()
  const model = scriptedModel([...[1, 2, 1].map((amount) => ({ calls: [refund(amount)] })), 'Done.'])
  const session = await deploy({ model })
  const { waiting } = await answer(session, (await park(session, []))[0], { reply: 'deny' })
  const { messages } = await allow(await deploy({ model }), waiting[0].requestId)
  expect([statuses(messages), ran]).toEqual([['denied', 'succeeded', 'denied'], ['refund 2']])
})

test('an output that was given before a wait is still the result after it', async () => {
  const { deploy, park } = setUp()
  const options = { output: z.object({ n: z.number() }) }
  const [id] = await park(await deploy(options), [call('final_answer', { n: 1 }), refund()])
  expect(await allow(await deploy(options), id)).toMatchObject({ status: 'completed', output: { n: 1 } })
})

test('an agent with a store leaves a waiting turn as it was, if its answers are wrong or lack the context', async () => {
  const { ran, agentWith, deploy, park, connect } = setUp()
  const session = await deploy()
  const [id] = await park(session, [refund()], { context: {} })
  const agent = agentWith({ ports: { store: connect() } })
  const resume = (answers, context) => agent.run(undefined, { sessionId: 's', answers, context }).result
  for (const [code, answers, context] of [
    ['request-not-found', { other: 'allow' }, {}],
    ['invalid-option', { [id]: 'yes' }, {}],
    ['invalid-answer', 'allow', {}],
    ['context-required', { [id]: 'allow' }],
  ]) {
    expect(await resume(answers, context)).toMatchObject({ error: { code } })
    expect(await session.pendingPermissions()).toMatchObject([{ requestId: id }])
  }
  expect([(await resume({ [id]: 'allow' }, {})).status, ran]).toEqual(['completed', ['refund 10']])
})

test.each([
  ['auto', true],
  ['force', false],
])('after a stop in the mode %s, whether a background command of a waiting turn runs on is %s', async (mode, runs) => {
  const { deploy, park, runtime } = setUp()
  await deploy({ more: workspaceTools(), permissions: { rules: [{ action: 'allow', tool: 'shell' }] } })
  const worktree = scratchDir()
  const session = await runtime().createSession({ worktree })
  await park(session, [call('shell', { command: 'echo $$ > pid; exec sleep 600', background: true }), refund()])
  const pid = () => Number(readFileSync(join(worktree, 'pid'), 'utf8'))
  await expect.poll(pid).toBeGreaterThan(0)
  await session.stop(mode)
  const state = () => spawnSync('ps', ['-o', 'stat=', '-p', String(pid())], { encoding: 'utf8' }).stdout
  expect(/^\s*[^Z\s]/.test(state())).toBe(runs)
})

test('in a pool, a waiting turn needs no worker, and an answer wakes one', async () => {
  const { ran, agentWith, park } = setUp()
  const [store, dataDir, working] = [new MemoryStore(), scratchDir(), []]
  async function work() {
    const worker = new TurnWorker({ agent: agentWith(), store, dataDir })
    while ((await worker.runNext('s')) === 'again');
    await worker.close(0)
  }
  const pool = { home: 'here', wake: async () => void working.push(work()), nudge() {} }
  const runtime = await createPooledRuntime({ store, pool })
  onTestFinished(() => runtime.close())
  const session = await runtime.createSession({ id: 's' })
  await expect(session.prompt('Hi.', { context: {} })).rejects.toThrow('cannot reach')

  const [id] = await park(session, [refund()])
  await Promise.all(working)
  await expect(allow(session, id, { args: { amount: 500 } })).rejects.toMatchObject({ code: 'invalid-answer' })
  expect(await allow(session, id, { args: { amount: 5 } })).toMatchObject({ status: 'completed' })

  await park(session, [refund()])
  await Promise.all(working)
  await session.stop()
  expect([ran, statuses(await session.messages())]).toEqual([['refund 5'], ['succeeded', 'skipped']])
})

test.each([{ durable: 'yes' }, { durable: true, ask: () => 'allow' }])(
  'the permissions %j are refused',
  (permissions) => {
    expect(() => new Agent({ model: obedient(), permissions })).toThrow(/durable/)
  },
)
