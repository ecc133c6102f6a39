// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs hold ${VAR} as text
import { once } from 'node:events'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join, sep } from 'node:path'
import { serve } from '@hono/node-server'
import { createMcpHandler, McpServer, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { serversIn, withMcp } from '../../src/cli/setup/agent/mcp.ts'
import { connectMcp } from '../../src/exports/mcp.ts'
import { agentWith, calling, callsOf } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'

const PLAIN = { command: process.execPath, args: [join(import.meta.dirname, 'mcp-plain-server.mjs')] }
const text = (text) => ({ type: 'text', text })
const nested = (levels) => JSON.parse(`${'{"not":'.repeat(levels)}{}${'}'.repeat(levels)}`)
const namesOf = ({ tools }) => tools.map(({ name }) => name)

async function start(files = {}, config = {}) {
  const cwd = scratchDir(files)
  const mcp = await connectMcp({ mcpServers: { s: config.url ? config : { ...PLAIN, ...config } }, cwd })
  onTestFinished(mcp.close)
  return {
    mcp,
    cwd,
    lines: (file) => readFileSync(join(cwd, file), 'utf8').trim().split('\n'),
    touch: (file) => writeFileSync(join(cwd, file), ''),
    async call(name, args = {}) {
      const run = agentWith([{ calls: [{ name: `s__${name}`, args }] }, 'ok'], { tools: mcp.tools }).run('go')
      return callsOf((await run.result).messages)[0]
    },
  }
}

function alive(pid) {
  try {
    return process.kill(Number(pid), 0)
  } catch {
    return false
  }
}

async function listen(fetch) {
  const listener = serve({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false })
  await once(listener, 'listening')
  onTestFinished(() => listener.close().closeAllConnections())
  return { url: `http://127.0.0.1:${listener.address().port}/mcp` }
}

/** An HTTP server with sessions. It answers an unknown one with `status`. */
async function withSessions(register, status = 404) {
  const sessions = new Map()
  const config = await listen(async (request) => {
    const id = request.headers.get('mcp-session-id')
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response('No such session', { status })
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => sessions.set(id, transport),
    })
    const server = new McpServer({ name: 'sessions', version: '1' })
    register(server)
    await server.connect(transport)
    return transport.handleRequest(request)
  })
  return { config, sessions }
}

describe('a server that goes away', () => {
  test.each(['exit', 'mute', 'flood'])('is restarted after "%s", and the call is not sent again', async (fault) => {
    const { mcp, call, lines } = await start()
    expect((await call(fault)).status).toBe('failed')
    const answers = await Promise.all([call('pid'), call('pid')])
    const [, pid] = lines('starts')
    expect(answers.map(({ content }) => content)).toEqual(Array(2).fill(expect.stringMatching(`${pid}\n.*reconnected`)))
    // It has outlived the calls that restarted it.
    expect((await call('pid')).content).toBe(pid)
    expect(lines('calls')).toEqual([fault, 'pid', 'pid', 'pid'])
    await mcp.close()
    expect(lines('starts').map(alive)).toEqual([false, false])
  })

  test('gets a rest if it keeps dying, and then another chance', async () => {
    const { call, lines, touch, cwd } = await start()
    await call('exit')
    await call('exit')
    touch('broken')
    expect((await call('pid')).content).toMatch(/could not be reconnected, so this call was not sent.*code 2/)
    await call('pid')
    rmSync(join(cwd, 'broken'))
    expect((await call('pid')).content).toMatch(/keeps failing, so this call was not sent. It is not started again/)
    expect(lines('starts')).toHaveLength(4)
    const now = performance.now.bind(performance)
    const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + 30_000)
    onTestFinished(() => later.mockRestore())
    expect((await call('pid')).status).toBe('succeeded')
  })

  test('does not hold up a stop while it restarts, and close ends the restart', async () => {
    const { mcp, call, lines, touch } = await start()
    await call('exit')
    touch('hangs')
    const run = agentWith([calling('s__pid')], { tools: mcp.tools }).run('go')
    await expect.poll(() => lines('starts')).toHaveLength(2)
    run.stop('force')
    expect(callsOf((await run.result).messages)[0].status).toBe('aborted')
    expect(lines('starts').map(alive)).toEqual([false, true])
    await mcp.close()
    expect([lines('starts').map(alive), lines('calls')]).toEqual([[false, false], ['exit']])
  })

  test.each([404, 400])('gets a new session where it answers the old one with %i', async (status) => {
    let count = 0
    const register = (server) => server.registerTool('count', {}, () => ({ content: [text(String(++count))] }))
    const { config, sessions } = await withSessions(register, status)
    const { call } = await start({}, config)
    expect((await call('count')).content).toBe('1')
    sessions.clear()
    expect((await call('count')).content).toMatch(/^2\n.*reconnected/)
    expect([(await call('count')).content, sessions.size]).toEqual(['3', 1])
  })
})

/** A refresh waits only briefly for the new list. With the clock stopped, it waits however busy the machine is. */
function stopTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
}

describe('a changed list of tools', () => {
  test('is taken up by refresh alone, and a name never passes to another tool', async () => {
    const { mcp, call } = await start()
    const before = mcp.tools
    stopTimers()
    await call('offer', { names: ['offer', 'a.b'] })
    expect(mcp.tools).toBe(before)
    await mcp.refresh()
    expect(namesOf(mcp)).toEqual(['s__offer', 's__a_b'])
    await call('offer', { names: ['a/b', 'a.b'] })
    await mcp.refresh()
    expect(namesOf(mcp)).toEqual([expect.stringMatching(/^s__a_b_\w{8}$/), 's__a_b'])
  })

  test('is heard from a stateless HTTP server too', async () => {
    const names = ['old']
    const handler = createMcpHandler(() => {
      const server = new McpServer({ name: 'stateless', version: '1' })
      for (const name of names) server.registerTool(name, {}, () => ({ content: [] }))
      return server
    })
    const { mcp } = await start({}, await listen((request) => handler.fetch(request)))
    names.push('new')
    handler.notify.toolsChanged()
    await expect.poll(() => mcp.refresh().then(() => namesOf(mcp))).toEqual(['s__old', 's__new'])
  })

  test("joins an agent's own tools and system prompt, without taking a name twice", async () => {
    const { mcp, call } = await start()
    await call('offer', { names: ['mine', 'new'] })
    const own = { name: 's__mine' }
    stopTimers()
    const { tools, system } = await withMcp({ tools: [own], system: (who) => `Help ${who}.` }, mcp)
    expect(tools).toEqual([own, expect.objectContaining({ name: 's__new' })])
    expect(await system('Ann')).toBe(
      'Help Ann.\n\nThe MCP server "s" says this about its own tools:\n\nCheck the knot first.',
    )
  })
})

test('a tool that cannot be used is left out with a warning, and flaws that do not matter are ignored', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  onTestFinished(() => warn.mockRestore())
  const usable = [
    { name: 'bare' },
    { name: 'nulls', description: null, annotations: null, inputSchema: { properties: null, required: null } },
    { name: 'refs', inputSchema: { type: 'object', properties: { a: { $ref: '#/no' }, b: { pattern: '(?P<' } } } },
    { name: 'output', outputSchema: { type: 'object', properties: { a: { $ref: '#/no' } } } },
    { name: 'wordy', description: 'x'.repeat(1e6) },
  ]
  const unusable = [
    { name: 'array', inputSchema: { type: 'array' } },
    { name: 'string', inputSchema: 'none' },
    { name: 'deep', inputSchema: nested(500) },
    { name: 'huge', inputSchema: { description: 'x'.repeat(1e6) } },
    null,
  ]
  const { mcp, call } = await start({ 'tools.json': JSON.stringify([...unusable, ...usable, usable[0]]) })
  expect(namesOf(mcp)).toEqual(usable.map(({ name }) => `s__${name}`))
  for (const { name } of usable) expect((await call(name, { a: 1, b: 'b' })).content).toBe(name)
  expect(mcp.tools.at(-1).description.length).toBeLessThan(17_000)
  const warned = warn.mock.calls.map(
    ([message]) => /^The tool "(\w*)" of the MCP server "s" is left out/.exec(message)[1],
  )
  expect(warned).toEqual(['array', 'string', 'deep', 'huge', ''])
})

test('the model gets all of a result that it can use, once', async () => {
  const { call } = await start()
  const unknown = '[Left out: content of the type "video", as it is not in a form that Belay knows.]'
  const cases = [
    [{ content: [text('Found 2.')], structuredContent: { ids: [1, 2] } }, 'Found 2.\n{"ids":[1,2]}'],
    [{ content: [text('{ "b": 2, "a": 1 }')], structuredContent: { a: 1, b: 2 } }, '{ "b": 2, "a": 1 }'],
    [{ content: [text('rope')], structuredContent: { result: 'rope' } }, 'rope'],
    [{ structuredContent: { a: 1 } }, '{"a":1}'],
    [{ content: [text('Found 2.')], structuredContent: [1, 2] }, 'Found 2.\n{"result":[1,2]}'],
    [{ content: [{ ...text('rope'), annotations: null }], structuredContent: null, isError: null }, 'rope'],
    [{ content: [text('See:'), { type: 'video', data: '' }] }, `See:\n${unknown}`],
    [{ content: [text('x'.repeat(1e6))] }, expect.stringMatching(/^x{1,25000}\n.*omitted.*\nx{1,25000}$/)],
  ]
  for (const [result, content] of cases)
    expect(await call('reply', result)).toMatchObject({ status: 'succeeded', content })
})

test('structured content that is nested too deeply is left out', async () => {
  const { mcp } = await start()
  const reply = mcp.tools.find(({ name }) => name === 's__reply')
  expect(await reply.execute({ content: [text('Here.')], structuredContent: nested(500) }, {})).toEqual({
    content: 'Here.\n[Left out: structured content, as it is nested over 100 levels deep.]',
  })
})

test('progress starts the timeout again, up to ten timeouts in all', async () => {
  const { mcp } = await start({}, { timeoutMs: 1_000 })
  const nudge = mcp.tools.find(({ name }) => name === 's__nudge')
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
  onTestFinished(() => void vi.useRealTimers())
  const run = agentWith([calling('s__build'), 'ok'], { tools: mcp.tools }).run('go')
  let updates = 0
  for await (const { type } of run) {
    if (type !== 'tool-update') continue
    if (++updates === 13) break
    vi.advanceTimersByTime(800)
    await nudge.execute({}, {})
  }
  expect(updates).toBe(13)
  vi.advanceTimersByTime(400)
  vi.useRealTimers()
  expect(callsOf((await run.result).messages)[0].content).toContain('timed out after 1000 ms')
})

describe('a config', () => {
  test("gives a server its envFile and the editors' variables", async () => {
    const file = '\ufeffA=1\r\n  # B=2\r\nstray words\r\nexport C="x # y"\r\nD=file\r\n'
    const env = { D: 'own', E: '${workspaceFolderBasename}${/}${pathSeparator}', F: null }
    const { call, cwd } = await start({ '.env': file }, { envFile: '${workspaceFolder}/.env', env })
    const { A, B, C, D, E, F } = JSON.parse((await call('env')).content)
    expect({ A, B, C, D, E, F }).toEqual({ A: '1', C: 'x # y', D: 'own', E: basename(cwd) + sep + sep })
  })

  test.each([
    [{ envFile: 'missing.env' }, /its envFile .*missing.env cannot be read: ENOENT/],
    [{ envFile: '~/belay-missing.env' }, /its envFile [^~]*belay-missing.env cannot be read/],
    [{ args: ['${config:python.path}'] }, /only VS Code can fill in \$\{config:python.path\}/],
  ])('that cannot work fails its server: %j', async (config, message) => {
    expect((await start({}, config)).mcp.failed[0].error.message).toMatch(message)
  })

  const read = (content) => serversIn(join(scratchDir({ 'mcp.json': content }), 'mcp.json'))

  test('loads with comments, trailing commas and a byte order mark', async () => {
    const file = '\ufeff// Mine\r\n{ "servers": { /* one */ "s": { "url": "http://a//b", }, }, }\r\n'
    expect(await read(file)).toEqual({ s: { url: 'http://a//b' } })
  })

  test.each([
    ['{\r\n"servers": {\r\n  "a": {}\r\n  "b": {} } }', 'comma expected at line 4, column 3.'],
    ['{\n"servers": { "a": { "command": "C:\\Users" } } }', 'invalid escape character at line 2'],
    ['{ "servers": {} ', 'close brace expected at line 1'],
    ['', 'value expected at line 1'],
  ])('that is broken is refused with its line (%#)', async (file, message) => {
    await expect(read(file)).rejects.toThrow(message)
  })
})
