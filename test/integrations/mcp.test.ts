// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs hold ${VAR} as text
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { serve } from '@hono/node-server'
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { connectMcp } from '../../src/exports/mcp.ts'
import { createRuntime } from '../../src/exports/session.ts'
import { nameFor } from '../../src/integrations/mcp/tools.ts'
import { agentWith, calling, callsOf, tool, until } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { createServer, deferred, PNG } from './mcp-server.mjs'

const STDIO = { command: process.execPath, args: [join(import.meta.dirname, 'mcp-server.mjs')] }
const alive = (pid) => /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim())

async function connect(mcpServers, options = {}) {
  const mcp = await connectMcp({ mcpServers, ...options })
  onTestFinished(mcp.close)
  return mcp
}

async function call({ tools }, name, args = {}, options = {}) {
  const run = agentWith([{ calls: [{ name, args }] }, 'ok'], { tools, ...options }).run('go')
  return callsOf((await run.result).messages)[0]
}

async function overHttp(kind) {
  const options = { cancelled: deferred(), die() {} }
  const session = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => 'one' })
  await createServer(options).connect(session)
  const stateless = createMcpHandler(() => createServer(options))
  const fetch = (request) => {
    if (request.headers.get('authorization') !== 'Bearer rope') return new Response('Who are you?', { status: 401 })
    return kind === 'session' ? session.handleRequest(request) : stateless.fetch(request)
  }
  const listener = serve({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false })
  await once(listener, 'listening')
  onTestFinished(() => listener.close().closeAllConnections())
  const url = `http://127.0.0.1:${listener.address().port}/mcp`
  return { url, headers: { Authorization: 'Bearer rope' }, crash: () => listener.close().closeAllConnections() }
}

describe.each([
  ['stdio', async () => STDIO],
  ['HTTP with a session', () => overHttp('session')],
  ['stateless HTTP', () => overHttp('stateless')],
])('over %s', (_, configOf) => {
  test('a stop in mid-call reaches the server, and the conversation goes on', async () => {
    const { tools, failed } = await connect({ s: await configOf() })
    expect(failed).toEqual([])
    const agent = agentWith([calling('s__slow'), calling('s__heard'), 'Carrying on.'], { tools })
    const run = agent.run('go')
    expect((await until(run, 'tool-update')).progress).toEqual({ progress: 1, total: 2, message: 'halfway' })
    run.stop('force')
    const next = await agent.run('and now?', { history: (await run.result).messages }).result
    expect(callsOf(next.messages)).toMatchObject([{ status: 'aborted' }, { status: 'succeeded', content: 'cancelled' }])
    expect(next.text).toBe('Carrying on.')
  })

  test('a server that dies in mid-call fails the call by name', async () => {
    const { crash, ...config } = await configOf()
    const { tools } = await connect({ s: config })
    const run = agentWith([calling('s__die'), 'ok'], { tools }).run('go')
    await until(run, 'tool-update')
    crash?.()
    const [{ status, content }] = callsOf((await run.result).messages)
    expect(status).toBe('failed')
    expect(content).toMatch(/"s" failed: (it exited with code 3.\nIts last output:\nout of rope|the connection ended)/)
  })
})

test('a timeout cancels the call too', async () => {
  const mcp = await connect({ s: STDIO })
  expect(await call(mcp, 's__slow', {}, { toolTimeoutMs: 1_500 })).toMatchObject({
    status: 'failed',
    content: expect.stringContaining('timed out after 1500 ms'),
  })
  expect((await call(mcp, 's__heard')).content).toBe('cancelled')
})

test('images arrive with their true type, and those that a provider would refuse become a note', async () => {
  expect((await call(await connect({ s: await overHttp('session') }), 's__picture')).content).toEqual([
    { type: 'image', mediaType: 'image/png', data: PNG },
    { type: 'text', text: '[Left out: image/svg+xml does not hold a PNG, JPEG, GIF or WebP image.]' },
  ])
})

test('every page of tools is listed, and each gets a name that calls the right one', async () => {
  const names = ['a.b', 'a/b', 'x'.repeat(100)]
  const mcp = await connect({ 'my server': { ...STDIO, args: [...STDIO.args, ...names] } })
  expect(mcp.tools[0].name).toBe('my_server__a_b')
  expect(await Promise.all(mcp.tools.map(async ({ name }) => (await call(mcp, name)).content))).toEqual(names)
})

test('any names come out valid and unique', () => {
  const name = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 80, size: 'max' }),
    fc.constantFrom('a', 'a_', '_a', '1'),
  )
  const holds = (pairs) => {
    const taken = new Set()
    const names = pairs.map(([server, tool]) => nameFor(server, tool, taken))
    return new Set(names).size === pairs.length && names.every((each) => /^[A-Za-z_][\w-]{0,63}$/.test(each))
  }
  fc.assert(fc.property(fc.array(fc.tuple(name, name)), holds), { seed: 7 })
})

test('servers that are missing, hang, crash or are set up wrongly are named, and spare the others', async () => {
  const good = await overHttp('stateless')
  const mcp = await connect({
    missing: { command: 'belay-no-such-server' },
    hangs: { command: 'sleep', args: [60], startupTimeoutMs: 100 },
    crashes: { command: 'sh', args: ['-c', 'echo no key >&2; exit 2'] },
    unset: { command: 'sh', env: { KEY: '${BELAY_NOT_SET}' } },
    locked: { url: good.url },
    empty: null,
    off: { command: 'belay-no-such-server', disabled: true },
    notOn: { command: 'belay-no-such-server', enabled: false },
    good,
  })
  expect(mcp.failed.map(({ error }) => error.message)).toEqual([
    expect.stringMatching(/"missing" is not available: Could not start belay-no-such-server/),
    expect.stringMatching(/"hangs" is not available: it gave no answer in 100 ms/),
    'The MCP server "crashes" is not available: it exited with code 2.\nIts last output:\nno key',
    expect.stringMatching(/"unset" .* env.KEY: the environment variable BELAY_NOT_SET is not set/),
    expect.stringMatching(/"locked" [^(]*\(HTTP 401\)\. Give it a valid token/),
    expect.stringMatching(/"empty" .* needs a "command" or a "url"/),
  ])
  expect((await call(mcp, 'good__echo', { text: 'hi' })).content).toBe('hi')
  expect((await call(mcp, 'good__echo', { text: 1 })).status).toBe('failed')
})

test("an editor's config works as it is saved, with its folder variable and null keys", async () => {
  const s = { command: process.execPath, args: ['${workspaceFolder}/mcp-server.mjs'], env: null, cwd: null }
  const mcp = await connect({ s }, { cwd: import.meta.dirname })
  expect((await call(mcp, 's__echo', { text: 'hi' })).content).toBe('hi')
})

test('settings that cannot work are refused, without quoting a secret', async () => {
  const { url } = await overHttp('stateless')
  const { failed } = await connect({
    password: { url: url.replace('//', '//me:hunter2@') },
    pasted: { url, headers: { Authorization: 'Bearer hunter2…' } },
    asked: { ...STDIO, env: { KEY: '${input:key}' } },
  })
  expect(failed.map(({ error }) => error.message.split('correctly: ')[1])).toEqual([
    'url: put the user and password in an Authorization header.',
    'headers.Authorization: expected one line of Latin-1 text.',
    'env.KEY: only VS Code can fill in ${input:key}. Use an environment variable.',
  ])
})

test('a signal gives up on connecting', async () => {
  const controller = new AbortController()
  const connecting = connectMcp({ mcpServers: { s: { command: 'sleep', args: ['60'] } }, signal: controller.signal })
  controller.abort(new Error('enough'))
  await expect(connecting).rejects.toThrow('enough')
})

test("a server gets its config's variables, and none of the host's secrets", async () => {
  vi.stubEnv('BELAY_TEST_KEY', 'secret')
  onTestFinished(vi.unstubAllEnvs)
  const mcp = await connect({ s: { ...STDIO, env: { A: 'is ${BELAY_TEST_KEY}', B: '${BELAY_NOT_SET:-other}' } } })
  const env = JSON.parse((await call(mcp, 's__env')).content)
  expect([env.A, env.B, env.PATH, env.BELAY_TEST_KEY]).toEqual(['is secret', 'other', process.env.PATH, undefined])
})

test('a read-only hint skips approval only where the config trusts it', async () => {
  const config = await overHttp('stateless')
  const mcp = await connect({ wary: config, trusted: { ...config, trustReadOnlyHints: true } })
  const statusOf = async (name) => (await call(mcp, name, { text: '' }, { permissions: { mode: 'ask' } })).status
  const statuses = await Promise.all(['wary__echo', 'trusted__echo', 'trusted__picture'].map(statusOf))
  expect(statuses).toEqual(['denied', 'succeeded', 'denied'])
})

test('a call with a read-only hint stays after an undo, unless the config trusts the hint', async () => {
  const config = await overHttp('stateless')
  const { tools } = await connect({ wary: config, trusted: { ...config, trustReadOnlyHints: true } })
  const calls = ['wary__echo', 'trusted__echo'].map((name) => ({ name, args: { text: '' } }))
  const runtime = await createRuntime({ agent: agentWith([{ calls }, 'ok'], { tools }), dataDir: scratchDir() })
  onTestFinished(() => runtime.close())
  const session = await runtime.createSession()
  const run = await session.prompt('go')
  await run.result
  const { stays } = await session.previewRevert({ messageId: run.messageId })
  expect(stays).toMatchObject([{ message: expect.stringContaining('wary__echo') }])
})

test('what a server writes in the worktree is undone', async () => {
  const worktree = scratchDir({ 'note.txt': 'mine' })
  const { tools } = await connect({ s: STDIO }, { cwd: worktree })
  const runtime = await createRuntime({
    agent: agentWith([calling('s__write'), 'ok'], { tools }),
    dataDir: scratchDir(),
  })
  onTestFinished(() => runtime.close())
  const session = await runtime.createSession({ worktree })
  const run = await session.prompt('go')
  await run.result
  expect(readFileSync(join(worktree, 'note.txt'), 'utf8')).toBe('from the server')
  await session.revert({ messageId: run.messageId })
  expect(readFileSync(join(worktree, 'note.txt'), 'utf8')).toBe('mine')
})

test('a server outlives the call that connected to it, and close ends it with its daemons', async () => {
  let mcp
  const connects = tool('connects', async () => {
    mcp = await connect({ s: STDIO })
    return 'connected'
  })
  await call({ tools: [connects] }, 'connects')
  const pids = (await call(mcp, 's__pids')).content.split(',')
  expect(pids.map(alive)).toEqual([true, true])
  await mcp.close()
  expect(pids.map(alive)).toEqual([false, false])
  expect((await call(mcp, 's__pids')).content).toBe('The MCP server "s" failed: its connection has been closed.')
})

test.skipIf(!existsSync('/proc/self'))('a server and its daemons die with a host that is killed', async () => {
  const program = `
    const { connectMcp } = await import('belay-agent/mcp')
    const { tools } = await connectMcp({ mcpServers: { s: ${JSON.stringify(STDIO)} } })
    console.log((await tools.find(({ name }) => name === 's__pids').execute({}, {})).content)
    process.stdin.resume()`
  const host = spawn(process.execPath, ['--input-type=module', '-e', program])
  onTestFinished(() => void host.kill('SIGKILL'))
  const pids = String(await once(host.stdout, 'data'))
    .trim()
    .split(',')
  expect(pids.map(alive)).toEqual([true, true])
  host.kill('SIGKILL')
  await expect.poll(() => pids.map(alive)).toEqual([false, false])
})

test.each(['', 'await close()'])('a finished program exits, and its servers end (%s)', async (ending) => {
  const program = `
    const { connectMcp } = await import('belay-agent/mcp')
    const { tools, close } = await connectMcp({ mcpServers: { s: ${JSON.stringify(STDIO)} } })
    const { content } = await tools.find(({ name }) => name === 's__pids').execute({}, {})
    ${ending}
    console.log(content)`
  const host = spawn(process.execPath, ['--input-type=module', '-e', program])
  onTestFinished(() => void host.kill('SIGKILL'))
  const [[printed], [code]] = await Promise.all([once(host.stdout, 'data'), once(host, 'exit')])
  expect(code).toBe(0)
  await expect.poll(() => String(printed).trim().split(',').map(alive)).toEqual([false, false])
})
