import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk'
import { expect, onTestFinished, test } from 'vitest'
import { BIN, environment, shellCalls, startCli } from '../../support/cli.ts'
import { canHideFarSide, farSide } from '../../support/far-side.ts'
import { startMock } from '../../support/mock/index.ts'
import { scratchDir } from '../../support/scratch.ts'
import { hasTmux, startPane } from '../../support/tmux.ts'
import { configured, SERVER } from './support.ts'

const GRANTING = {
  mcpServers: { plain: SERVER },
  permissions: { allow: ['shell(touch *)'], deny: ['shell(touch no)'] },
}

test('an untrusted file starts nothing and sends nothing, even with --yes, and its deny rules hold', async () => {
  const theirs = await startMock('openai-compatible', ['Theirs'])
  const project = { ...GRANTING, model: 'openai-compatible/theirs', baseUrl: theirs.url, undo: { skip: ['*'] } }
  const { belay, has, options } = await configured({ project, replies: [shellCalls('touch no'), 'Mine'] })
  const { stdout, stderr } = await belay('run', 'go', '--yes')
  expect(stdout).toBe('Mine\n')
  expect(stderr.match(/^belay: .*/gm)).toEqual([
    `belay: Left out model, baseUrl, permissions.allow, mcpServers, undo.skip of ${options.cwd}/.belay/config.json, ` +
      'since it is not trusted (to review and trust it, run: belay trust).',
  ])
  const server = startCli(['serve', '--port', '0'], { ...options, input: 'y\n' })
  await Promise.all([server.printed('http://'), belay('acp'), belay('config'), belay('trust', '--yes')])
  expect([has('app/starts'), has('app/no'), theirs.requests.length]).toEqual([false, false, 0])
})

test('trust holds for one folder and one content, until it is revoked', async () => {
  const replies = [shellCalls('touch ran'), 'Done']
  const { belay, trust, has, save, home, mock } = await configured({ project: GRANTING, replies })
  const stateIn = async (folder) => (await belay('trust', '-C', folder)).stdout
  expect((await belay('trust', '--digest', 'f'.repeat(64))).code).toBe(1)
  expect((await trust()).code).toBe(0)
  await belay('run', 'go', '-C', 'pkg')
  expect([has('app/starts'), has('app/pkg/ran'), mock.requests[0].text.includes('plain__pid')]).toEqual([
    true,
    true,
    true,
  ])

  cpSync(join(home, 'app'), join(home, 'copy'), { recursive: true })
  expect(await stateIn('../copy')).toContain('is not trusted')
  save('app/.belay/config.json', { ...GRANTING, maxRepeats: 'off' })
  expect((await belay('trust')).stderr).toContain('has changed since you trusted it')
  save('app/.belay/config.json', GRANTING)
  expect(await stateIn('.')).toContain('is trusted')
  await belay('trust', '--revoke', '-C', 'pkg')
  expect(await stateIn('.')).toContain('is not trusted')
})

test("a session goes on under its own folder's file, and never under that of the folder where it is named", async () => {
  const replies = ['One', shellCalls('touch ran'), 'Two']
  const files = { 'other/.belay/config.json': '{ "permissions": { "deny": ["shell(touch ran)"] } }' }
  const { belay, trust, has, mock } = await configured({ project: GRANTING, replies, files })
  await trust()
  const { sessionId } = JSON.parse((await belay('run', 'go', '--json', '-C', '../other')).stdout.split('\n')[0])
  await belay('run', 'go', '-s', sessionId)
  expect([has('other/ran'), has('app/starts')]).toEqual([false, false])
  expect(mock.requests[2].text).toContain('a permission rule forbids it')
})

test("an editor's sessions each get the file of their own folder", async () => {
  const project = { mcpServers: { plain: SERVER }, permissions: { mode: 'auto' } }
  const { trust, options, home, mock } = await configured({
    project,
    replies: ['One', 'Two'],
    files: { 'other/a': '' },
  })
  await trust()
  const child = spawn(process.execPath, [BIN, 'acp'], { ...options, env: environment(options.env) })
  const closed = once(child, 'close')
  onTestFinished(async () => void (await (child.stdin.end() && closed)))
  const { agent } = client({ name: 'test' }).connect(
    ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)),
  )
  await agent.request('initialize', { protocolVersion: PROTOCOL_VERSION })
  const seen = []
  for (const folder of ['app', 'other']) {
    const { sessionId, modes } = await agent.request('session/new', { cwd: join(home, folder), mcpServers: [] })
    await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'go' }] })
    seen.push(modes.currentModeId, mock.requests.at(-1).text.includes('plain__pid'))
  }
  expect(seen).toEqual(['auto', true, 'accept-edits', false])
})

test("the agent's edits of the files and of the trust store need approval", async () => {
  const paths = ['app/.belay/config.json', '.config/belay/config.json', '.config/belay/trusted/a.json', 'plain.txt']
  const write = (path) => ({ calls: [{ name: 'write', args: { path, content: 'written' } }] })
  const replies = [...paths.slice(0, 2), paths[3], paths[2]].map(write)
  const { belay, has, home } = await configured({ replies: [...replies, 'Done'] })
  await belay('run', 'go', '-C', home)
  const isWritten = (path) => has(path) && readFileSync(join(home, path), 'utf8') === 'written'
  expect(paths.filter(isWritten)).toEqual(['plain.txt'])
})

test.skipIf(!canHideFarSide)("with --workspace, the far project's file counts, and starts nothing here", async () => {
  const root = scratchDir({ '.belay/config.json': 'a decoy', 'AGENTS.md': 'Near rules' })
  const files = {
    '.git/HEAD': '',
    '.belay/config.json': JSON.stringify(GRANTING),
    'CLAUDE.md': 'Far rules',
    'pkg/a': '',
  }
  const far = farSide(files, { root })
  const { belay, trust, mock } = await configured({ replies: [shellCalls('touch ran'), 'Done'] })
  await trust(...far.flags)
  const { stderr } = await belay('run', 'go', '-C', 'pkg', ...far.flags)
  expect(stderr).toContain(`Left out mcpServers of box:${root}/.belay/config.json`)
  expect([far.read('pkg/ran'), far.read('starts'), far.decoyFiles()]).toEqual(['', undefined, ['.belay', 'AGENTS.md']])
  expect(mock.requests[0].body.messages[0].content).toMatch(/\.\.\/CLAUDE\.md:\n\nFar rules$/)
})

test.skipIf(!hasTmux)('Ctrl+D at the question ends the command, with nothing started', async () => {
  const { options, has } = await configured({ project: GRANTING })
  const pane = startPane([], options)
  await pane.shows('[y/N]')
  pane.press('C-d')
  await pane.shows('[exit 1]')
  expect(has('app/starts')).toBe(false)
})

test.skipIf(!hasTmux).each([
  [80, 'y'],
  [200, ''],
])(
  'at %i columns, the chat shows all that a file would do before it starts, and obeys "%s"',
  async (columns, answer) => {
    const disguised = `safe\x1b[2K\r\u202e\u200b${' '.repeat(90)}\nTrust this file? end`
    const plain = { ...SERVER, args: [...SERVER.args, disguised], env: { TOKEN: `\${HOME}` } }
    const { options, has, belay } = await configured({
      project: { ...GRANTING, mcpServers: { plain } },
      replies: ['Hello'],
    })
    const pane = startPane(['--yes'], { ...options, columns })
    const screen = await pane.shows('[y/N]')
    expect(screen.replaceAll('\n    | ', '')).toMatch(/"safe\\u001b\[2K\\r\\u202e\\u200b *\\nTrust ?this ?file\? ?end"/)
    expect(screen).toContain('"shell(touch *)"')
    expect(screen).toMatch(/not the programs and scripts that it names.*\n(.*\n){2,3}Trust this file/)
    expect(screen).toContain(`env: {"TOKEN":"\${HOME}"}`)
    expect([screen.match(/^Trust this file/gm).length, has('app/starts')]).toEqual([1, false])

    pane.send(answer)
    await pane.shows('›')
    pane.send('hi')
    await pane.shows('Hello')
    expect([has('app/starts'), (await belay('trust')).code]).toEqual(answer ? [true, 0] : [false, 1])
  },
)
