import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { createClient } from '../../src/exports/client.ts'
import { modelFlags, runCli, START, shellCalls, startCli } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { scratchDir } from '../support/scratch.ts'
import { openSession } from './support.ts'

async function startServe(args, options) {
  const cli = startCli(args, options)
  let stdout = ''
  cli.child.stdout.on('data', (text) => (stdout += text))
  await cli.printed('\n')
  const link = new URL(stdout.trim())
  const token = new URLSearchParams(link.hash.slice(1)).get('token')
  return { ...cli, link, token, client: createClient({ baseUrl: link, token }) }
}

describe('belay serve', () => {
  it('asks over HTTP, and keeps its token and the key from tools', async () => {
    const cwd = scratchDir()
    const mock = await startMock('openai-compatible', [shellCalls('env > seen.txt'), 'done'])
    const env = { BELAY_TOKEN: 'my+secret&token', OPENAI_COMPATIBLE_API_KEY: 'my-secret-key' }
    const { client, token } = await startServe(['serve', '--port', '0', '--cwd', cwd, ...modelFlags(mock)], { env })
    expect(token).toBe(env.BELAY_TOKEN)
    const config = { model: mock.modelId, demo: false, permissionMode: 'accept-edits', root: cwd, suggestions: [] }
    expect(await client.config()).toEqual(config)

    const { id, seen } = await openSession(client)
    await client.prompt(id, { text: 'Show the environment' })
    await client.replyPermission(id, (await seen.until('permission-asked')).requestId, 'allow')
    await seen.until('idle')
    expect(readFileSync(join(cwd, 'seen.txt'), 'utf8')).toContain('PATH=')
    expect(readFileSync(join(cwd, 'seen.txt'), 'utf8') + JSON.stringify(seen.events)).not.toMatch(/my.secret/)
  })

  it('starts commands only where no rule could refuse them', async () => {
    const start = async (...flags) => {
      const { client } = await startServe(['serve', '--port', '0', '--cwd', scratchDir(), '--model', 'demo', ...flags])
      return client.startCommand((await client.createSession()).id, 'true')
    }
    expect(await start()).toMatchObject({ startedBy: 'app' })
    await expect(start('--deny', 'shell')).rejects.toMatchObject({ code: 'forbidden-command' })
  })

  it.each([
    ['SIGTERM', ['serve', '--durable'], {}],
    ['SIGKILL', [], { entry: START }],
  ])('keeps an approval through %s, when started with %j', async (signal, command, options) => {
    const cwd = scratchDir()
    const mock = await startMock('openai-compatible', [shellCalls('echo ran >> runs'), 'done'])
    const args = [...command, '--port', '0', '--cwd', cwd, '--data-dir', scratchDir(), ...modelFlags(mock)]
    const first = await startServe(args, options)
    const { id, seen } = await openSession(first.client)
    const { messageId } = await first.client.prompt(id, { text: 'Run it' })
    await seen.until('permission-asked')
    const [{ requestId }] = await first.client.pendingPermissions(id)
    first.child.kill(signal)
    await first.ended

    const { client } = await startServe(args, options)
    const wrong = client.replyPermission(id, requestId, { reply: 'allow', args: { command: 5, timeoutMs: 'soon' } })
    await expect(wrong).rejects.toMatchObject({ status: 400, code: 'invalid-answer' })
    await client.replyPermission(id, requestId, { reply: 'allow', by: 'Manager' })
    await expect.poll(async () => (await client.messages(id))[0].outcome).toEqual({ status: 'completed' })
    expect([readFileSync(join(cwd, 'runs'), 'utf8'), mock.requests.length]).toEqual(['ran\n', 2])
    expect((await client.revert(id, { messageId })).report.deleted).toEqual(['runs'])
  })

  it('drains on SIGTERM: every stream gets the end of its run, and the exit code is 143', async () => {
    const mock = await startMock('openai-compatible', () => ({ text: 'So far', hold: true }))
    const { client, child, ended } = await startServe(['serve', '--port', '0', ...modelFlags(mock)])
    const sessions = await Promise.all(Array.from({ length: 20 }, () => openSession(client)))
    await Promise.all(sessions.map(({ id }) => client.prompt(id, { text: 'Go' })))
    child.kill('SIGTERM')
    for (const { seen } of sessions) {
      expect(await seen.until('finish')).toMatchObject({ status: 'aborted', cause: { source: 'shutdown' } })
      await seen.until('idle')
    }
    expect((await ended).code).toBe(143)
    await expect(client.config()).rejects.toMatchObject({ status: 0, code: 'unreachable' })
  })

  it.each([
    [['--port', '70000'], 2, '0 to 65535'],
    [['--host', ''], 2, 'Give an address'],
    [['--continue'], 2, 'Leave out'],
    [['--token', 'two words'], 1, 'without spaces'],
  ])('refuses %j', async (flags, code, message) => {
    const ended = await runCli(['serve', '--model', 'demo', ...flags])
    expect(ended).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) })
  })
})

describe('npm start', () => {
  it('serves the demo with a fresh project for each session, and leaves no files', async () => {
    const TMPDIR = scratchDir()
    const env = { TMPDIR, BELAY_DATA_DIR: '', XDG_DATA_HOME: TMPDIR, PORT: '0' }
    const { client, link, child, ended } = await startServe(['--yes'], { entry: START, env })
    expect(link.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{32}$/)
    const { demo, suggestions, permissionMode } = await client.config()
    expect([demo, permissionMode]).toEqual([true, 'auto'])
    const { id, seen } = await openSession(client)
    await client.prompt(id, { text: suggestions.find(({ prompt }) => prompt.startsWith('fix')).prompt })
    await seen.until('idle')
    const cart = ({ worktree }) => readFileSync(join(worktree, 'cart.mjs'), 'utf8')
    expect(cart(await client.getSession(id))).toContain('item.quantity')
    expect(cart(await client.createSession())).not.toContain('item.quantity')
    child.kill('SIGINT')
    expect((await ended).code).toBe(130)
    expect(readdirSync(TMPDIR)).toEqual([])
  })

  it('finds a free port when the usual one is taken, but not when PORT is', async () => {
    const first = await startServe([], { entry: START })
    const second = await startServe([], { entry: START })
    expect(second.link.port).not.toBe(first.link.port)

    const taken = createServer().listen(0, '127.0.0.1')
    onTestFinished(() => void taken.close())
    await once(taken, 'listening')
    const { code, stderr } = await runCli([], { entry: START, env: { PORT: String(taken.address().port) } })
    expect([code, stderr]).toEqual([1, expect.stringMatching(/already in use.*another --port/)])
  })

  it('refuses a named model whose key is missing', async () => {
    const ended = await runCli([], { entry: START, env: { BELAY_MODEL: 'anthropic/any' } })
    expect(ended).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('Set ANTHROPIC_API_KEY') })
  })
})
