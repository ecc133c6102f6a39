// What a runtime does with remote workspaces. test/workspaces has the suite that they share with local ones.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { PassThrough, Readable, Writable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { Agent, defineTool } from '../../src/exports/core.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { spawnRecorded, workspaceTools } from '../../src/exports/tools.ts'
import { connectWorkspace } from '../../src/exports/workspace.ts'
import { callsIn } from '../../src/messages/index.ts'
import { NODE_FLAGS } from '../support/node.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'

/** A far side in a child process. `sent` has the method of each request to it. */
function farSide(files = {}) {
  const far = { root: scratchDir(files), dataDir: scratchDir(), sent: [], children: [], isDown: false }
  const connect = () => {
    if (far.isDown) throw new Error('The machine is off.')
    const args = ['dist/cli/bin.js', 'workspace', '--root', far.root, '--data-dir', far.dataDir]
    const child = spawn(process.execPath, [...NODE_FLAGS, ...args], { stdio: ['pipe', 'pipe', 'inherit'] })
    far.children.push(child)
    const output = new PassThrough().on('data', (line) => far.sent.push(JSON.parse(line).method))
    output.pipe(child.stdin.on('error', () => {}))
    return { input: child.stdout, output }
  }
  async function open(streams = connect) {
    const workspace = await connectWorkspace({ connect: streams })
    onTestFinished(() => workspace.close())
    return workspace
  }
  return Object.assign(far, { connect, open })
}

function scripted(options = {}) {
  const steps = []
  const agent = new Agent({ model: scriptedModel(() => steps.shift() ?? 'done'), tools: workspaceTools(), ...options })
  async function turn(session, calls, onEvent = (_) => {}) {
    steps.push(...calls.map(([name, args]) => ({ calls: [{ name, args }] })))
    const run = await session.prompt('go', { messages: 'turn' })
    for await (const event of run) await onEvent(event)
    return { messageId: run.messageId, calls: callsIn((await run.result).messages) }
  }
  return { agent, turn }
}

test('a path that was just read needs no lookup, and is refused if it has become a link since', async () => {
  const far = farSide({ 'a.txt': 'one', 'secret.txt': 'one' })
  const rules = [{ action: 'deny', tool: 'edit', pattern: 'secret.txt' }]
  const { agent, turn } = scripted({ permissions: { mode: 'accept-edits', rules, ask: false } })
  const session = await (await startRuntime(agent, { workspace: await far.open() })).createSession()
  const edit = ['edit', { path: 'a.txt', oldText: 'one', newText: 'one two' }]
  await turn(session, [['read', { path: 'a.txt' }], edit])
  expect(readFileSync(join(far.root, 'a.txt'), 'utf8')).toBe('one two')
  expect(far.sent).not.toContain('findPlaces')

  rmSync(join(far.root, 'a.txt'))
  symlinkSync('secret.txt', join(far.root, 'a.txt'))
  const { calls } = await turn(session, [edit, edit])
  expect(calls.map(({ status }) => status)).toEqual(['failed', 'denied'])
  expect(calls[0].content).toContain('needs a new permission check')
  expect(readFileSync(join(far.root, 'secret.txt'), 'utf8')).toBe('one')
})

test('spawnRecorded runs in the workspace, with its words as they are, and is undone', async () => {
  const far = farSide()
  const make = defineTool({
    name: 'make',
    description: 'Makes a file',
    parameters: z.object({}),
    recording: 'log',
    async execute(_, { worktree }) {
      const script = 'printf %s "$0" > made; echo "$PPID $ADDED"'
      const env = { ...process.env, ADDED: 'yes' }
      return text((await spawnRecorded('bash', ['-c', script, "it's $HOME"], { cwd: worktree, env })).output)
    },
  })
  const { agent, turn } = scripted({ tools: [make] })
  const runtime = await startRuntime(agent, { workspace: await far.open(), recording: 'compare' })
  const session = await runtime.createSession()
  const { calls, messageId } = await turn(session, [['make', {}]])
  expect(calls[0].content).toBe(`${far.children[0].pid} yes\n`)
  expect(readFileSync(join(far.root, 'made'), 'utf8')).toBe("it's $HOME")
  await session.revert({ messageId })
  expect(existsSync(join(far.root, 'made'))).toBe(false)
})

test("a function is asked once for each session, a fork gets its original's, and the last to go ends the link", async () => {
  const [far, asked, dataDir] = [farSide(), [], scratchDir()]
  const workspace = ({ id }) => asked.push(id) && far.open()
  const { agent, turn } = scripted()
  const first = await startRuntime(agent, { workspace, dataDir })
  const original = await first.createSession()
  await turn(original, [['write', { path: 'a', content: 'a' }]])
  const fork = await original.fork()
  await expect(first.createSession({ id: original.id })).rejects.toMatchObject({ code: 'session-exists' })
  await turn(fork, [['read', { path: 'a' }]])
  expect(asked).toEqual([original.id])
  await first.deleteSession(original.id)
  expect((await turn(fork, [['read', { path: 'a' }]])).calls[0].content).toBe('1\ta')
  expect(far.children).toHaveLength(1)
  await Promise.all([first.close(), once(far.children[0], 'exit')])

  const later = await startRuntime(agent, { workspace, dataDir })
  expect(await (await later.openSession(fork.id)).diff()).toMatchObject([{ file: 'a' }])
  expect(asked).toEqual([original.id, original.id])
  await Promise.all([later.deleteSession(fork.id), once(far.children[1], 'exit')])
})

test('a session never works on the wrong side', async () => {
  const [far, dataDir] = [farSide(), scratchDir()]
  const { agent, turn } = scripted()
  const here = await startRuntime(agent, { dataDir })
  const there = await startRuntime(agent, { dataDir, workspace: await far.open() })
  const [local, remote] = [await here.createSession({ worktree: far.root }), await there.createSession()]
  const { messageId } = await turn(remote, [['write', { path: 'a', content: 'a' }]])

  const stray = await here.openSession(remote.id)
  for (const work of [() => stray.prompt('go'), () => stray.revert({ messageId }), () => stray.commands()])
    await expect(work()).rejects.toMatchObject({
      code: 'workspace-unreachable',
      message: expect.stringContaining('--workspace'),
    })
  expect(await stray.log()).toHaveLength(1)
  expect(existsSync(join(far.root, 'a'))).toBe(true)
  await expect((await there.openSession(local.id)).prompt('go')).rejects.toMatchObject({ code: 'invalid-worktree' })
})

test('a worktree must be a folder inside the root, also through links', async () => {
  const far = farSide({ file: '', 'sub/a': '' })
  symlinkSync(scratchDir(), join(far.root, 'out'))
  const runtime = await startRuntime(scripted().agent, { workspace: await far.open() })
  const codeFor = (worktree) => runtime.createSession({ worktree }).catch(({ code }) => code)
  expect(await Promise.all(['..', '/', 'out', 'file', 'absent'].map(codeFor))).toEqual([
    ...['outside-root', 'outside-root', 'outside-root'],
    ...['invalid-worktree', 'invalid-worktree'],
  ])
  expect((await (await codeFor('sub')).info()).worktree).toBe(join(far.root, 'sub'))
})

test('a session follows its far folder when that is moved', async () => {
  const far = farSide()
  mkdirSync(join(far.root, 'old'))
  const { agent, turn } = scripted()
  const session = await (await startRuntime(agent, { workspace: await far.open() })).createSession({ worktree: 'old' })
  const { messageId } = await turn(session, [['write', { path: 'a', content: 'a' }]])
  renameSync(join(far.root, 'old'), join(far.root, 'new'))
  await session.move('new')
  await session.revert({ messageId })
  expect(existsSync(join(far.root, 'new/a'))).toBe(false)
})

test.each(['log', 'compare'])(
  'if the far data folder is gone when a cut-off call is collected, undo says so (%s)',
  async (recording) => {
    const far = farSide()
    const { agent, turn } = scripted()
    const session = await (await startRuntime(agent, { workspace: await far.open(), recording })).createSession()
    const notices = []
    const { messageId } = await turn(session, [['shell', { command: 'touch a; echo go; sleep 60' }]], (event) => {
      if (event.type === 'notice') notices.push(event.code)
      if (event.type !== 'tool-update') return
      far.isDown = true
      far.children[0].stdout.destroy()
    })
    expect(notices).toEqual(['workspace-unreachable'])
    await expect(session.prompt('again')).rejects.toMatchObject({ code: 'workspace-unreachable' })
    if (far.children[0].exitCode === null) await once(far.children[0], 'exit')

    Object.assign(far, { dataDir: scratchDir(), isDown: false })
    const { complete, uncovered } = await session.previewRevert({ messageId })
    expect([complete, uncovered[0].message]).toEqual([false, expect.stringContaining('data folder has been replaced')])
  },
)

test('web streams carry a link, whichever way round they are named', async () => {
  const far = farSide()
  const workspace = await far.open(() => {
    const { input, output } = far.connect()
    return { output: Readable.toWeb(input), input: Writable.toWeb(output) }
  })
  expect(workspace.root).toBe(far.root)
})

test.each([
  [{}],
  [{ command: 'ssh box' }],
  [{ command: [] }],
  [{ command: ['a'], connect() {} }],
  [{ command: ['a'], silence: 1 }],
])('connectWorkspace refuses the options %j', (options) =>
  expect(connectWorkspace(options)).rejects.toMatchObject({ code: 'invalid-option' }),
)

test('a workspace that has not been awaited is refused', async () => {
  const workspace = farSide().open()
  await expect(startRuntime(scripted().agent, { workspace })).rejects.toMatchObject({ code: 'invalid-option' })
  await workspace
})
