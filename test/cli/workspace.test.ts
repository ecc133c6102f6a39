import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { commandLine } from '../../src/cli/shell-words.ts'
import { modelFlags, runCli, shellCalls } from '../support/cli.ts'
import { canHideFarSide, farSide } from '../support/far-side.ts'
import { startMock } from '../support/mock/index.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasTmux, startPane } from '../support/tmux.ts'

const hasBubblewrap = spawnSync('bwrap', ['--version']).status === 0

/** A command line with one data folder, whose model runs `commands`, a turn each. */
async function setUp(...commands) {
  const mock = await startMock(
    'openai-compatible',
    commands.flatMap((command) => [shellCalls(command), 'done']),
  )
  const env = { BELAY_DATA_DIR: scratchDir() }
  const belay = (...args) => runCli(args, { env })
  async function turn(...flags) {
    const { stdout, ...rest } = await belay('run', 'go', '--json', '-y', ...modelFlags(mock), ...flags)
    expect(rest).toMatchObject({ code: 0 })
    return JSON.parse(stdout.split('\n')[0]).sessionId
  }
  return { mock, env, belay, turn }
}

describe.skipIf(!canHideFarSide)('--workspace', () => {
  test('a turn, its diff, undo, trash and backup use the far files, and never the same path here', async () => {
    const root = scratchDir({ 'AGENTS.md': 'Near rules', 'link/a.txt': 'decoy' })
    const far = farSide({ 'AGENTS.md': 'Far rules', 'src/a.txt': 'old\n' }, { root })
    symlinkSync('src', join(far.real, 'link'))
    // On this side, src is a link that leads elsewhere.
    symlinkSync('link', join(root, 'src'))
    const { mock, belay, turn } = await setUp('echo new > src/a.txt; hostname > b.txt')
    const id = await turn(...far.flags)
    expect([far.read('src/a.txt'), far.read('b.txt')]).toEqual(['new\n', 'box\n'])
    const system = mock.requests[0].body.messages[0].content
    expect(system).toContain(`The project is in ${root}, on another machine`)
    expect(system).toMatch(/Far rules$/)

    expect((await belay('undo', '-C', root)).stderr).toContain('on box, which needs its --workspace')
    expect((await belay('diff', 'link/a.txt', ...far.flags)).stdout).toContain('+new')
    const backup = join(scratchDir(), 'backup')
    expect((await belay('backup', backup)).stdout).toMatch(/work on box.*not in the backup/)
    expect((await belay('restore', backup)).stdout).toMatch(/work on box.*as they were/)
    expect(await belay('undo', 'a.txt', '-C', 'link', ...far.flags)).toMatchObject({ code: 0 })
    expect([far.read('src/a.txt'), far.read('b.txt')]).toEqual(['old\n', 'box\n'])
    expect((await belay('trash', ...far.flags)).stdout).toContain(`belay ${commandLine(far.flags)} trash restore PATH`)
    expect(await belay('trash', 'restore', 'link/a.txt', '--to', 'c.txt', '-s', id, ...far.flags)).toMatchObject({
      code: 0,
    })
    expect(far.read('c.txt')).toBe('new\n')
    for (const command of ['gc', 'commands', 'log', 'stop'])
      expect(await belay(command, ...far.flags)).toMatchObject({ code: 0 })
    expect([far.decoyFiles(), readFileSync(join(root, 'link/a.txt'), 'utf8')]).toEqual([
      ['AGENTS.md', 'link', 'src'],
      'decoy',
    ])
  })

  test('the same path on three machines has three sets of sessions', async () => {
    const one = farSide()
    const { root } = one
    const two = farSide({}, { root, host: 'other' })
    const { belay, turn, mock } = await setUp('touch near', 'touch one', 'touch two', 'touch again')
    const ids = [await turn('-C', root), await turn(...one.flags), await turn(...two.flags)]
    expect(await turn('-c', ...one.flags)).toBe(ids[1])
    const listed = async (...flags) => (await belay('sessions', ...flags)).stdout.match(/^ses_\S+/gm)
    expect([await listed('-C', root), await listed(...two.flags)]).toEqual([[ids[0]], [ids[2]]])
    expect((await belay('sessions', '--all')).stdout).toContain(`other:${root}`)

    for (const args of [['undo'], ['run', 'go', ...modelFlags(mock)], ['exec', 'touch', 'wrong']]) {
      const stderr = expect.stringContaining(`${root} on box. Add --workspace`)
      expect(await belay('-s', ids[1], ...args)).toMatchObject({ code: 1, stderr })
    }
    expect((await belay('undo', '-s', ids[0], ...one.flags)).stderr).toContain('Leave --workspace out')
    expect(await belay('stop', '-s', ids[1])).toMatchObject({ code: 0 })
    await belay('-c', '-C', root, 'exec', 'true')
    expect(one.decoyFiles()).toEqual(['near'])
    await belay('undo', '-C', root)
    expect([one.decoyFiles(), one.read('again'), two.read('two')]).toEqual([[], '', ''])
  })

  test('--cwd is a far folder, and an MCP server starts in a near one', async () => {
    const far = farSide({ 'only-far/x': '' })
    mkdirSync(join(far.root, 'only-near'))
    const near = scratchDir()
    const mcpServers = { probe: { command: 'sh', args: ['-c', 'touch started'] } }
    writeFileSync(join(near, 'mcp.json'), JSON.stringify({ mcpServers }))
    const run = (...flags) => runCli(['run', 'hello', '-m', 'demo', ...far.flags, ...flags], { cwd: near })
    expect(await run('-C', 'only-far', '--mcp-config', 'mcp.json')).toMatchObject({ code: 0 })
    expect(existsSync(join(near, 'started'))).toBe(true)
    expect(await run('-C', join(far.root, 'only-near'))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('not a folder'),
    })
    expect(await run('-C', '..')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("outside the workspace's root"),
    })
  })

  test.skipIf(!hasBubblewrap)('--sandbox confines the far command', async () => {
    const far = farSide({ 'app/a': '' })
    const { turn } = await setUp('touch inside ../outside')
    await turn('--sandbox', '-C', 'app', ...far.flags)
    expect([far.read('app/inside'), far.read('outside'), far.decoyFiles()]).toEqual(['', undefined, []])
  })

  test.skipIf(!hasTmux)(
    'the chat shows a far diff, keeps its link at Ctrl+C, and goes on after losing it',
    async () => {
      const far = farSide({ 'kit.txt': 'far rope\n' }, { root: scratchDir({ 'kit.txt': 'near rope\n' }) })
      const edit = { calls: [{ name: 'edit', args: { path: 'kit.txt', oldText: 'rope', newText: 'cord' } }] }
      const wait = (n) => shellCalls(`echo waiting-$((${n})); sleep 600`)
      const replies = [edit, 'Edited.', wait(1), wait(2), 'It is down.', shellCalls('touch back'), 'Back again.']
      const mock = await startMock('openai-compatible', replies)
      const pane = startPane([...modelFlags(mock), ...far.flags, '--permission-mode', 'ask', '--allow', 'shell'])
      await pane.shows('box:/')
      pane.send('edit')
      expect(await pane.shows('Make this change?')).toContain('-far rope')
      pane.send('y')
      await pane.shows('Edited.')
      expect(far.read('kit.txt')).toBe('far cord\n')
      pane.send('wait')
      await pane.shows('waiting-1')
      pane.press('C-c')
      await pane.shows('A cut call may have partly run')
      pane.send('wait again')
      await pane.shows('waiting-2')
      expect(far.starts()).toBe(1)
      const down = far.switchOff()
      expect(await pane.shows('It is down.')).toMatch(/link to the workspace was lost/)
      rmSync(down)
      pane.send('again')
      await pane.shows('Back again.')
      expect([far.read('back'), far.decoyFiles()]).toEqual(['', ['kit.txt']])
    },
  )
})

const OLD = `process.stdin.once('data', (line) => console.log(JSON.stringify({
  jsonrpc: '2.0', id: JSON.parse(line).id, result: { protocol: 999, version: '9.0.0' } })))`

test.each([
  [['log', '--workspace', join(import.meta.dirname, 'missing')], 1, /cannot be reached.*could not be started/],
  [['log', '--workspace', 'sh -c "echo \\"no such box\\" >&2; exit 255"'], 1, /code 255.*no such box/],
  [['-m', 'demo', '--workspace', 'sh -c "echo Welcome; cat"'], 1, /print nothing else/],
  [
    ['serve', '-m', 'demo', '--workspace', commandLine([process.execPath, '-e', OLD])],
    1,
    /Belay 9\.0\.0.*same version/,
  ],
  [['log', '--workspace', ' '], 2, /needs a command/],
  [['log', '--workspace', "ssh 'box"], 2, /quote is not closed/],
  [['run', 'go', '--workspace', 'false', '--undo-skip', 'x'], 2, /after belay workspace/],
  [['exec', '--workspace', 'false', 'true'], 2, /takes no --workspace/],
  [['serve', '--workspace-on-workers'], 2, /needs --temporal/],
])('belay %j exits with %i and says why', async (args, code, stderr) => {
  expect(await runCli(args)).toMatchObject({ code, stderr: expect.stringMatching(stderr) })
})
