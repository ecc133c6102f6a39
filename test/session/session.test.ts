import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { BusyError, createRuntime, MemoryStore, SessionRunnerManager } from '../../src/exports/session.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { agentWith, calling, callsOf, latch, never, tool, until } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { byPrompt, linesOf, startRuntime, startSession } from '../support/sessions.ts'

const HELD = { text: ['So far'], hold: true }
const echo = (replies = {}, options = {}) => agentWith(byPrompt({ hold: HELD, ...replies }), options)
const turn = async (session, text) => (await session.prompt(text)).result

/** A session in the middle of a tool that ends when `open` is called. */
async function inTool() {
  const { open, opened } = latch()
  const started = await startSession(echo({ work: calling('wait') }, { tools: [tool('wait', () => opened)] }))
  const run = await started.session.prompt('work')
  await until(run, 'tool-start')
  return { ...started, run, open }
}

describe('sessions', () => {
  test('a conversation comes back whole after a restart, whatever its text', async () => {
    const dataDir = scratchDir()
    const odd = 'nul \0 lone \ud83d emoji 🧗'
    const first = await startSession(agentWith([{ text: [odd] }]), { dataDir }, { metadata: { odd } })
    const { messages } = await turn(first.session, odd)
    await first.runtime.close()
    const session = await (await startRuntime(echo(), { dataDir })).openSession(first.session.id)
    expect(await session.messages()).toEqual(messages)
    expect(await session.info()).toMatchObject({ title: odd, metadata: { odd } })
    expect((await turn(session, 'more')).messages).toHaveLength(4)
  })

  test('each user gets their own agent, context and list', async () => {
    const agent = ({ metadata }) =>
      agentWith(({ prompt }) => `${metadata.user} ${prompt[0].content}`, { system: ({ user }) => user })
    const runtime = await startRuntime(agent)
    const [a, b] = await Promise.all(['a', 'b'].map((user) => runtime.createSession({ metadata: { user } })))
    expect([(await turn(a, 'hi')).text, (await turn(b, 'hi')).text]).toEqual(['a a', 'b b'])
    expect((await runtime.listSessions({ metadata: { user: 'b' } })).sessions).toMatchObject([
      { id: b.id, title: 'hi' },
    ])
  })

  test('mistakes get clear errors, and harm nothing', async () => {
    const { runtime, session } = await startSession(echo())
    await expect(runtime.openSession('nope')).rejects.toMatchObject({ code: 'session-not-found' })
    await expect(runtime.deleteSession('nope')).rejects.toMatchObject({ code: 'session-not-found' })
    await expect(runtime.createSession({ id: session.id })).rejects.toMatchObject({ code: 'session-exists' })
    await expect(runtime.createSession({ worktree: '/no/such/folder' })).rejects.toMatchObject({
      code: 'invalid-worktree',
    })
    await expect(session.prompt(' ')).rejects.toMatchObject({ code: 'invalid-input' })
    await expect(session.replyPermission('nope', 'allow')).rejects.toMatchObject({ code: 'request-not-found' })
    expect((await turn(session, 'hi')).status).toBe('completed')

    const dataDir = scratchDir()
    writeFileSync(join(dataDir, 'sessions.db'), 'not a database, but long enough to be taken for one')
    await expect(createRuntime({ agent: echo(), dataDir })).rejects.toThrow(/sessions\.db/)
  })

  test('an agent function that throws refuses the prompt and leaves the session idle', async () => {
    const { session } = await startSession(() => Promise.reject(new Error('no key for this user')))
    await expect(session.prompt('hi')).rejects.toThrow('no key')
    expect([await session.status(), await session.messages()]).toEqual([{ type: 'idle' }, []])
  })

  test('an agent function that hangs cannot hold up a forced stop', async () => {
    const { session } = await startSession(never)
    const refused = expect(session.prompt('hi')).rejects.toMatchObject({ code: 'agent-timeout' })
    await Promise.all([session.stop('force'), refused])
  })

  test('assembled by hand, a session takes a prompt after its runner gave a run up', async () => {
    const runners = new SessionRunnerManager({ giveUpMs: 5 })
    const agent = echo(
      { work: calling('deaf') },
      { tools: [tool('deaf', never)], graceMs: 3_000, ports: { store: new MemoryStore() } },
    )
    const runs = []
    const start = (prompt) =>
      runners.ensureRunning('s', {
        onInterrupt() {},
        work: (signal) => runs[runs.push(agent.run(prompt, { sessionId: 's', signal })) - 1].result,
      })
    void start('work')
    await until(runs[0], 'tool-start')
    await runners.cancel('s')
    await until(runs[0], 'stopping')
    const { text, messages } = await start('next')
    await runs[0].result
    expect([text, await agent.options.ports.store.messages('s')]).toEqual(['re next', messages])
  })

  test('a prompt whose process died while it waited turns unsent, and can be sent again', async () => {
    const store = new MemoryStore()
    const { session } = await startSession(echo(), { store })
    const waiting = [{ id: 'q', runId: 'r', input: 'orphan', state: 'queue' }]
    await store.update(session.id, (record) => ({
      record: { ...record, waiting, info: { ...record.info, updatedAt: 0 } },
    }))
    expect((await session.state()).waiting).toMatchObject([{ state: 'unsent' }])
    expect((await (await session.prompt('orphan', { id: 'q' })).result).text).toBe('re orphan')
    expect(await session.stop()).toEqual({ unsent: [] })
  })

  test('a fork has the messages before a prompt or up to a reply, and goes its own way', async () => {
    const { runtime, session } = await startSession(echo())
    await turn(session, 'one')
    const [, reply, second] = (await turn(session, 'two')).messages
    for (const { id } of [reply, second]) {
      const fork = await session.fork({ messageId: id })
      expect(linesOf((await turn(fork, 'other')).messages)).toEqual([
        'user: one',
        'assistant: re one',
        'user: other',
        'assistant: re other',
      ])
      await runtime.deleteSession(fork.id)
    }
    expect(await session.messages()).toHaveLength(4)
    expect((await runtime.listSessions()).sessions).toHaveLength(1)
  })

  test('a fork of a busy session has no open call, and a busy session cannot be deleted', async () => {
    const { runtime, session, open } = await inTool()
    expect(callsOf(await (await session.fork()).messages())).toMatchObject([{ status: 'aborted' }])
    await expect(runtime.deleteSession(session.id)).rejects.toBeInstanceOf(BusyError)
    open()
  })

  test('background commands outlive their turn, and end with the runtime', async () => {
    const start = { calls: [{ name: 'shell', args: { command: 'echo $$; exec sleep 60', background: true } }] }
    const replies = { start }
    const { runtime, session } = await startSession(agentWith(byPrompt(replies), { tools: workspaceTools() }))
    const [{ details }] = callsOf((await turn(session, 'start')).messages)
    replies.read = { calls: [{ name: 'shell_output', args: { id: details.id, waitMs: 20_000 } }] }
    const said = callsOf((await turn(session, 'read')).messages).map(({ content }) => content)
    const pid = Number(/^\d+$/m.exec(said.join('\n'))[0])
    expect(isRunning(pid)).toBe(true)
    await runtime.close()
    expect(isRunning(pid)).toBe(false)
  })
})

describe('stopping', () => {
  test('a stop right after prompt, before it has resolved, holds', async () => {
    const agent = agentWith(['too late'])
    const { session } = await startSession(agent)
    const [run] = await Promise.all([session.prompt('go'), session.stop()])
    expect([(await run.result).status, agent.options.model.requests]).toEqual(['stopped', []])
    expect(linesOf(await session.messages())).toEqual(['user: go'])
  })

  test('a stop in mid-text stores the text as cut off, and the statuses are published', async () => {
    const { runtime, session } = await startSession(echo())
    const statuses = []
    runtime.events.subscribeCallback({
      types: ['session.status'],
      callback: ({ event }) => statuses.push(event.status.type),
    })
    await until(await session.prompt('hold'), 'text-delta')
    await expect(session.prompt('second')).rejects.toMatchObject({ name: 'BusyError', sessionId: session.id })
    await session.stop()
    expect((await session.messages())[1].parts.slice(1)).toMatchObject([
      { interrupted: true },
      { usage: { incomplete: true } },
    ])
    expect(statuses).toEqual(['busy', 'stopping', 'idle'])
  })

  test('one auto stop lets a tool finish', async () => {
    const { session, run, open } = await inTool()
    await session.stop('auto', { wait: false })
    expect(await session.status()).toEqual({ type: 'stopping' })
    open('finished')
    expect(callsOf((await run.result).messages)).toMatchObject([{ status: 'succeeded' }])
  })

  test('the session takes a prompt on finish, even after a tool that never settles', async () => {
    const { session } = await startSession(
      echo({ work: calling('deaf') }, { tools: [tool('deaf', never)], graceMs: 5 }),
    )
    const run = await session.prompt('work')
    await until(run, 'tool-start')
    run.stop('force')
    await until(run, 'finish')
    expect((await turn(session, 'next')).text).toBe('re next')
  })
})

describe('while busy', () => {
  test('queued prompts run in order, each as its own run; one can be withdrawn', async () => {
    const { session, open } = await inTool()
    const runs = await Promise.all(['a', 'b', 'c'].map((text) => session.prompt(text, { whenBusy: 'queue' })))
    runs[1].stop()
    await runs[1].result
    open()
    expect((await Promise.all(runs.map((run) => run.result))).map(({ text }) => text)).toEqual(['re a', '', 're c'])
    expect(await until(runs[2], 'finish')).toMatchObject({ runId: runs[2].id, status: 'completed' })
    expect((await session.state()).waiting).toEqual([])
  })

  test('a steering prompt joins the active run before its next step', async () => {
    const { session, run, open } = await inTool()
    expect(await session.prompt('left', { whenBusy: 'steer' })).toBe(run)
    open()
    expect(linesOf((await run.result).messages)).toEqual(['user: work', 'user: left', 'assistant: re left'])
    expect(await session.messages()).toEqual((await run.result).messages)
  })

  test.each(['session', 'run'])(
    'after a stop of the %s, waiting prompts are handed back once, not lost and not run',
    async (target) => {
      const { session } = await startSession(echo())
      const run = await session.prompt('hold')
      const queued = await session.prompt('later', { whenBusy: 'queue' })
      await session.prompt('left', { whenBusy: 'steer' })
      if (target === 'run') await Promise.all([run.stop(), queued.result])
      expect([await session.stop(), await session.stop()]).toEqual([{ unsent: ['later', 'left'] }, { unsent: [] }])
      expect((await queued.result).status).toBe('stopped')
      expect(JSON.stringify(await session.messages())).not.toMatch(/later|left/)
    },
  )

  test('a prompt that is queued after the stop still runs', async () => {
    const { session, open } = await inTool()
    const stopping = session.stop()
    const next = await session.prompt('instead', { whenBusy: 'queue' })
    open()
    expect([await stopping, (await next.result).text]).toEqual([{ unsent: [] }, 're instead'])
  })

  test('a repeated id starts nothing twice, during the run or after it', async () => {
    const { session } = await startSession(echo())
    const [a, b] = await Promise.all([session.prompt('hi', { id: 'm1' }), session.prompt('hi', { id: 'm1' })])
    await Promise.all([a.result, b.result])
    expect(await (await session.prompt('hi', { id: 'm1' })).result).toEqual(await a.result)
    const [, reply, ...more] = await session.messages()
    expect(more).toEqual([])
    await expect(session.prompt('hi', { id: reply.id })).rejects.toMatchObject({ code: 'invalid-input' })
  })
})

describe('permissions', () => {
  const asking = (permissions) => echo({ work: calling('act') }, { tools: [tool('act', () => 'acted')], permissions })

  test('an approval is stored, any client can answer it once, and always is remembered', async () => {
    const dataDir = scratchDir()
    const { session } = await startSession(asking({ mode: 'ask' }), { dataDir })
    const other = await (await startRuntime(echo(), { dataDir })).openSession(session.id)
    const run = await session.prompt('work')
    const { requestId } = await until(other.events(), 'permission-asked')
    expect([await other.status(), await other.pendingPermissions()]).toMatchObject([
      { type: 'waiting' },
      [{ requestId, name: 'act' }],
    ])
    await other.replyPermission(requestId, 'always')
    await expect(other.replyPermission(requestId, 'deny')).rejects.toMatchObject({ code: 'request-not-found' })
    await run.result
    expect(callsOf((await turn(session, 'work')).messages)).toMatchObject([
      { status: 'succeeded' },
      { status: 'succeeded' },
    ])
  })

  test('denials count across runs, and setting the mode closes the breaker', async () => {
    const decide = vi.fn(() => 'deny')
    const { session } = await startSession(asking({ mode: 'auto', decide, ask: false }))
    const statuses = []
    for (let n = 0; n < 3; n++) statuses.push((await turn(session, 'work')).status)
    expect(statuses).toEqual(['completed', 'completed', 'aborted'])
    decide.mockReturnValue('allow')
    await session.setPermissionMode('auto')
    expect(callsOf((await turn(session, 'work')).messages).at(-1).status).toBe('succeeded')
  })

  test('a mode that is set on the session binds an agent that has no permissions', async () => {
    const { session } = await startSession(asking(undefined))
    await session.setPermissionMode('ask')
    const run = await session.prompt('work')
    await session.replyPermission((await until(run, 'permission-asked')).requestId, 'deny')
    expect(callsOf((await run.result).messages)).toMatchObject([{ status: 'denied' }])
  })
})

describe('a store that fails', () => {
  function flaky() {
    const store = new MemoryStore()
    const update = store.update.bind(store)
    const state = { fault: undefined }
    store.update = (...args) => state.fault?.() ?? update(...args)
    return { store, state }
  }
  const diskFull = () => Promise.reject(new Error('disk full'))

  test('fails the run with its cause, starts no further tool, and the session works again once it does', async () => {
    const { store, state } = flaky()
    const second = vi.fn()
    const tools = [
      tool('first', () => void Object.assign(state, { fault: diskFull }), { exclusive: true }),
      tool('second', second),
    ]
    const { session } = await startSession(echo({ work: calling('first', 'second') }, { tools }), { store })
    const { status, error } = await turn(session, 'work')
    expect([status, error.code, error.message, second.mock.calls]).toEqual([
      'failed',
      'store-failed',
      expect.stringContaining('disk full'),
      [],
    ])
    await expect(session.prompt('again')).rejects.toThrow('disk full')
    state.fault = undefined
    const { messages } = await turn(session, 'again')
    expect(callsOf(messages).map((call) => call.status)).toEqual(['aborted', 'skipped'])
  })

  test('or hangs cannot hold up a forced stop', async () => {
    const { store, state } = flaky()
    const { session } = await startSession(echo(), { store })
    const run = await session.prompt('hold')
    await until(run, 'text-delta')
    state.fault = never
    run.stop('force')
    expect(await run.result).toMatchObject({ status: 'aborted', text: 'So far' })
  })
})
