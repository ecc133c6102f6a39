import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { PassThrough, Readable, Writable } from 'node:stream'
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk'
import { expect, onTestFinished, test } from 'vitest'
import { toInputPart } from '../../src/integrations/acp/content.ts'
import { BIN, environment, FALLING_BACK, modelFlags, shellCalls } from '../support/cli.ts'
import { canHideFarSide, farSide } from '../support/far-side.ts'
import { startMock } from '../support/mock/index.ts'
import { NODE_FLAGS } from '../support/node.ts'
import { latch, never } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'

const choose = (optionId) => ({ outcome: { outcome: 'selected', optionId } })
const EDIT = { calls: [{ name: 'edit', args: { path: 'kit.txt', oldText: 'rope', newText: 'cord' } }] }
const LONG = 'echo "pid $$"; exec sleep 60'

/** The official client, on the built command. */
async function startEditor(flags, { dataDir = scratchDir(), answer = () => choose('allow') } = {}) {
  const child = spawn(process.execPath, [...NODE_FLAGS, BIN, 'acp', ...flags], {
    env: environment({ BELAY_DATA_DIR: dataDir, ANTHROPIC_API_KEY: 'test' }),
  })
  const seen = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) child[name].on('data', (bytes) => (seen[name] += bytes))
  const ended = once(child, 'close').then(([code]) => ({ code, ...seen }))
  const quit = () => child.stdin.end() && ended
  onTestFinished(async () => void (await quit()))

  const [updates, questions] = [[], []]
  let changed = latch()
  const { agent } = client({ name: 'test' })
    .onNotification('session/update', ({ params }) => {
      updates.push(params.update)
      changed.open()
      changed = latch()
    })
    .onRequest('session/request_permission', ({ params }) => questions.push(params.toolCall) && answer(params))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout.pipe(new PassThrough()))))
  await agent.request('initialize', { protocolVersion: PROTOCOL_VERSION })

  async function open(cwd = scratchDir({ 'kit.txt': 'rope\nchalk' }), mcpServers = []) {
    const { sessionId, modes } = await agent.request('session/new', { cwd, mcpServers })
    const prompt = async (text, ...more) =>
      (await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...more] })).stopReason
    return { cwd, sessionId, modes, prompt, cancel: () => agent.notify('session/cancel', { sessionId }) }
  }
  async function shown(pattern) {
    const output = () => JSON.stringify(updates.map(({ content }) => content))
    while (!pattern.test(output())) await changed.opened
    return pattern.exec(output())
  }
  const said = (kind) =>
    updates.flatMap((update) => (update.sessionUpdate === kind ? update.content.text : [])).join('')
  /** Each call as the editor has it by now. */
  const calls = () =>
    updates
      .filter(({ sessionUpdate }) => sessionUpdate === 'tool_call')
      .map((call) => Object.assign({}, ...updates.filter(({ toolCallId }) => toolCallId === call.toolCallId)))
      .map(({ sessionUpdate: _, ...call }) => call)
  return { agent, open, questions, shown, said, calls, quit }
}

test("a fallback is announced, the failed model's text is disowned, and stopWhen is no cancellation", async () => {
  const editor = await startEditor(['--agent', join(scratchDir({ 'mine.mjs': FALLING_BACK }), 'mine.mjs')])
  expect(await (await editor.open()).prompt('Go')).toBe('end_turn')
  expect(editor.said('agent_message_chunk')).toMatch(/^Lost.*scripted\/second takes over.*Disregard it.*Kept$/s)
})

test('a turn streams thoughts, text and a diff, and another process replays it and goes on', async () => {
  const broken = { text: 'Chang', truncate: true }
  const mock = await startMock('anthropic', [
    broken,
    { text: 'Changing. ', ...EDIT },
    { reasoning: 'Hm.', text: 'Done.' },
    'Yes.',
  ])
  const [flags, dataDir] = [modelFlags(mock, 'anthropic'), scratchDir()]
  const first = await startEditor(flags, { dataDir })
  const { cwd, sessionId, prompt } = await first.open()
  expect(await prompt('Swap it')).toBe('end_turn')
  expect([first.said('agent_thought_chunk'), first.said('agent_message_chunk')]).toEqual(['Hm.', 'Changing. Done.'])
  const diff = { type: 'diff', path: join(cwd, 'kit.txt'), oldText: 'rope\nchalk', newText: 'cord\nchalk' }
  expect(first.calls()).toMatchObject([{ title: 'edit kit.txt', kind: 'edit', status: 'completed', content: [diff] }])
  expect((await first.quit()).code).toBe(0)

  const second = await startEditor(flags, { dataDir })
  expect(await second.agent.request('session/list', { cwd })).toMatchObject({
    sessions: [{ sessionId, title: 'Swap it' }],
  })
  const load = (cwd) => second.agent.request('session/load', { sessionId, cwd, mcpServers: [] })
  await expect(load(scratchDir())).rejects.toThrow('The session works in')
  await load(cwd)
  expect([second.said('user_message_chunk'), second.said('agent_message_chunk')]).toEqual([
    'Swap it',
    'Changing. Done.',
  ])
  expect(second.calls()).toEqual(first.calls())
  const mention = { type: 'resource_link', name: 'my kit', uri: 'file:///project/my%20kit.txt' }
  await second.agent.request('session/prompt', { sessionId, prompt: [mention] })
  expect(mock.requests[3].text).toContain('@/project/my kit.txt')
  mock.assertAppendOnly()
})

test('cancel is answered once the command is dead, the conversation goes on, and closing stdin ends all', async () => {
  const mock = await startMock('openai-compatible', [
    shellCalls(LONG),
    'Resting.',
    shellCalls(LONG.replace('pid', 'next')),
  ])
  const editor = await startEditor([...modelFlags(mock), '--yes'])
  const { prompt, cancel } = await editor.open()
  const answer = prompt('Build')
  const [, pid] = await editor.shown(/pid (\d+)/)
  await expect(prompt('Also this')).rejects.toThrow('is busy')
  await cancel()
  expect(await answer).toBe('cancelled')
  expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH')
  expect(editor.calls()).toMatchObject([{ status: 'failed', rawOutput: { status: 'aborted' } }])
  expect(await prompt('Rest')).toBe('end_turn')

  prompt('Again').catch(() => {})
  const [, next] = await editor.shown(/next (\d+)/)
  expect(await editor.quit()).toMatchObject({ code: 0, stderr: '' })
  expect(() => process.kill(Number(next), 0)).toThrow('ESRCH')
})

test('a cancel right behind its prompt is not lost, and errors say what is wrong', async () => {
  const refuse = { error: { status: 401, message: 'bad key' } }
  const mock = await startMock('openai-compatible', ({ text }) =>
    text.includes('Fail') ? refuse : { text: 'So', hold: true },
  )
  const { agent, open } = await startEditor(modelFlags(mock))
  const { prompt, cancel, sessionId } = await open()
  expect((await Promise.all([prompt('Talk'), cancel()]))[0]).toBe('cancelled')
  await expect(prompt('Fail')).rejects.toThrow('bad key')
  await expect(prompt(' ')).rejects.toThrow('The prompt is empty')
  await expect(open('relative')).rejects.toThrow('absolute path')
  await expect(agent.request('session/set_mode', { sessionId, modeId: 'wild' })).rejects.toThrow('must be one of')
  await agent.request('session/close', { sessionId })
  await expect(prompt('Talk')).rejects.toThrow('is not open')
})

test('the editor is asked, with a diff first, as the mode says, also for a sub-agent', async () => {
  const task = { calls: [{ name: 'task', args: { prompt: 'Edit it' } }] }
  const replies = [
    task,
    EDIT,
    'Refused.',
    'No.',
    EDIT,
    'Done.',
    shellCalls('touch held'),
    shellCalls('touch ran'),
    'Ran.',
  ]
  const mock = await startMock('openai-compatible', replies)
  const asked = latch()
  const answers = [() => choose('deny'), () => choose('allow'), () => asked.open() ?? never()]
  const editor = await startEditor(modelFlags(mock), { answer: () => answers.shift()() })
  const { cwd, sessionId, modes, prompt, cancel } = await editor.open()
  const kit = () => readFileSync(join(cwd, 'kit.txt'), 'utf8')
  expect(modes.currentModeId).toBe('accept-edits')

  await editor.agent.request('session/set_mode', { sessionId, modeId: 'ask' })
  await prompt('Delegate')
  const { toolCallId } = editor.calls()[1]
  expect(editor.questions).toMatchObject([{ toolCallId, content: [{ type: 'diff', newText: 'cord\nchalk' }] }])
  expect([kit(), editor.said('agent_message_chunk')]).toEqual(['rope\nchalk', 'No.'])
  await prompt('Do it')
  expect(kit()).toBe('cord\nchalk')

  const unanswered = prompt('Touch')
  await asked.opened.then(cancel)
  expect(await unanswered).toBe('cancelled')
  await editor.agent.request('session/set_mode', { sessionId, modeId: 'auto' })
  await prompt('Touch another')
  expect([existsSync(join(cwd, 'held')), existsSync(join(cwd, 'ran')), editor.questions.length]).toEqual([
    false,
    true,
    3,
  ])
})

test("the editor's MCP servers give tools, hear a cancel, and end with the command", async () => {
  const use = (name) => ({ calls: [{ name: `kit__${name}` }] })
  const mock = await startMock('openai-compatible', [use('slow'), use('heard'), use('pids'), 'Done.'])
  const editor = await startEditor(modelFlags(mock))
  const kit = { name: 'kit', command: process.execPath, args: [join(import.meta.dirname, 'mcp-server.mjs')], env: [] }
  const { prompt, cancel } = await editor.open(undefined, [kit, { ...kit, name: 'gone', command: 'no-such-server' }])
  const answer = prompt('Go')
  await editor.shown(/halfway/).then(cancel)
  expect(await answer).toBe('cancelled')
  expect(await prompt('Did it hear?')).toBe('end_turn')
  await editor.shown(/\\ncancelled\\n/)
  const [, pid] = await editor.shown(/\\n(\d+),\d+\\n/)
  expect(await editor.quit()).toMatchObject({ code: 0, stderr: expect.stringContaining('The MCP server "gone"') })
  expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH')
})

test("what the user's own agent prints goes to stderr", async () => {
  const module = `
    import { Agent, defineTool } from 'belay-agent'
    import { scriptedModel } from 'belay-agent/testing'
    console.log('loading')
    const execute = () => String(process.stdout.write('working'))
    const tools = [defineTool({ name: 'noisy', description: 'Prints', parameters: { type: 'object' }, execute })]
    export default new Agent({ model: scriptedModel([{ calls: [{ name: 'noisy' }] }, 'Done.']), tools })`
  const editor = await startEditor(['--agent', join(scratchDir({ 'agent.mjs': module }), 'agent.mjs')])
  expect(await (await editor.open()).prompt('Go')).toBe('end_turn')
  const { stdout, stderr } = await editor.quit()
  expect(stderr).toBe('loading\nworking')
  for (const line of stdout.trim().split('\n')) expect(JSON.parse(line).jsonrpc).toBe('2.0')
})

test("a command's colours are left out of its output, but nothing is left out of the question", async () => {
  const command = 'echo "\u001b[31mred\u001b[0m" | cat'
  const mock = await startMock('anthropic', [{ calls: [{ name: 'shell', args: { command } }] }, 'Done.'])
  const editor = await startEditor([...modelFlags(mock, 'anthropic'), '--permission-mode', 'ask'])
  await (await editor.open()).prompt('go')
  expect(editor.questions[0].content[0].content.text).toContain(command)
  expect(editor.calls()[0].content[0].content.text).toBe('```\nred\n```')
})

test('an editor that fails to ask is named as the cause, and the call does not run', async () => {
  const mock = await startMock('anthropic', [EDIT, 'Sorry.'])
  const answer = () => Promise.reject(new Error('no window'))
  const editor = await startEditor([...modelFlags(mock, 'anthropic'), '--permission-mode', 'ask'], { answer })
  const { cwd, prompt } = await editor.open()
  await prompt('go')
  expect(editor.calls()[0].content[0].content.text).toMatch(/The editor could not ask for approval/)
  expect(readFileSync(join(cwd, 'kit.txt'), 'utf8')).toBe('rope\nchalk')
})

test.each([
  ['file:///notes/100%.txt', '@file:///notes/100%.txt'],
  ['file://localhost/notes/a%20b.txt#L1', '@/notes/a b.txt#L1'],
  ['https://example.com/a%20b', '@https://example.com/a%20b'],
])('a mention of %s is %s', (uri, text) => {
  expect(toInputPart({ type: 'resource_link', name: 'note', uri })).toEqual({ type: 'text', text })
})

test("MCP servers' instructions reach the model, and their changed tools do from the next turn", async () => {
  const server = { command: process.execPath, args: [join(import.meta.dirname, 'mcp-plain-server.mjs')] }
  const cwd = scratchDir({ 'mcp.json': `// Mine\n${JSON.stringify({ servers: { flag: server } })}` })
  const calls = ['flag__offer', 'editor__offer'].map((name) => ({ name, args: { names: ['fresh'] } }))
  const mock = await startMock('openai-compatible', [{ calls }, 'Done.', 'Yes.'])
  const editor = await startEditor([...modelFlags(mock), '--yes', '-C', cwd, '--mcp-config', join(cwd, 'mcp.json')])
  const { prompt } = await editor.open(cwd, [{ name: 'editor', ...server, env: [] }])
  expect([await prompt('Change'), await prompt('And now?')]).toEqual(['end_turn', 'end_turn'])
  const offered = mock.requests.map(({ body }) => JSON.stringify(body.tools).match(/\w+__(offer|fresh)/g))
  const before = ['flag__offer', 'editor__offer']
  expect(offered).toEqual([before, before, ['flag__fresh', 'editor__fresh']])
  expect(mock.requests[0].body.messages[0].content).toMatch(/"flag".*Check the knot.*"editor".*Check the knot/s)
})

test.skipIf(!canHideFarSide)(
  'with --workspace, the session and the diff of a question are those of the far side',
  async () => {
    const far = farSide({ 'kit.txt': 'far rope' }, { root: scratchDir({ 'kit.txt': 'near rope' }) })
    const mock = await startMock('openai-compatible', [EDIT, 'Done.'])
    const dataDir = scratchDir()
    const editor = await startEditor([...modelFlags(mock), ...far.flags, '--permission-mode', 'ask'], { dataDir })
    const { cwd, sessionId, prompt } = await editor.open()
    expect(await prompt('Edit')).toBe('end_turn')
    const diff = { type: 'diff', path: join(cwd, 'kit.txt'), oldText: 'far rope', newText: 'far cord' }
    expect(editor.questions).toMatchObject([{ content: [diff] }])
    expect([far.read('kit.txt'), readFileSync(join(far.root, 'kit.txt'), 'utf8')]).toEqual(['far cord', 'near rope'])
    expect((await editor.agent.request('session/list', { cwd })).sessions).toMatchObject([{ sessionId }])

    const { agent } = await startEditor(modelFlags(mock), { dataDir })
    expect((await agent.request('session/list', { cwd: far.root })).sessions).toEqual([])
    await expect(agent.request('session/load', { sessionId, cwd: far.root, mcpServers: [] })).rejects.toThrow(
      '--workspace',
    )
  },
)
