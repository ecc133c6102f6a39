// Belay in a process of its own: as an ordinary user, killed, and from the command line.
import { execFile } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { mentioning, treeScript } from '../processes/tree.ts'
import { modelFlags, runCli, shellCalls } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { HAS_LOG } from '../support/recording.ts'
import { scratchDir } from '../support/scratch.ts'
import { giveToUser, hostsOn, USER } from '../undo/faults/host.ts'
import { userDir } from '../undo/faults/project.ts'
import { outputOf, patchesOf, waysOf, works } from '../write-log/support.ts'
import { get, HAS_SANDBOX, listen } from './support.ts'

const USERS = [
  ['an ordinary user', USER, HAS_SANDBOX && works('bwrap --unshare-all --ro-bind / / true')],
  ['root', 0, HAS_SANDBOX && process.getuid?.() === 0],
]

/** The live processes in a network namespace, which Belay's helpers share with the command. */
const inNetwork = (name) =>
  mentioning('').filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/ns/net`) === name
    } catch {
      return false
    }
  })

for (const [name, user, canRun] of USERS) {
  describe.runIf(canRun)(`the sandbox of ${name}`, () => {
    async function start() {
      const home = user === 0 ? scratchDir() : userDir()
      // The watchdog has to cope with any name.
      const worktree = join(home, "it's a\\n \n$folder")
      mkdirSync(worktree)
      if (user !== 0) giveToUser(worktree)
      const server = await listen()
      const sandbox = { network: [`127.0.0.1:${server.port}`] }
      const host = await hostsOn(join(home, 'data'), { sandbox, user })()
      await host.runtime('createSession', { id: 's', worktree })
      return { home, worktree, host, server }
    }

    test('confines a command, which is recorded and undone', async () => {
      const { host, home, worktree, server } = await start()
      const command = `NODE_OPTIONS= ${get(server.url)} > got; echo x > ../new; cat ../data/sessions.db; echo x > .belay/x; echo t > /tmp/t`
      const { messageId } = await host.session('prompt', command)
      const messages = await host.session('messages')
      expect(outputOf(messages)).toMatch(/Read-only.*Permission denied.*Read-only.*commands write only/s)
      expect(outputOf(messages)).toContain(`${home}/data`)
      expect(readFileSync(join(worktree, 'got'), 'utf8')).toBe('hello')
      expect(existsSync(join(home, 'new'))).toBe(false)
      expect(waysOf(messages)).toEqual([HAS_LOG ? 'logged' : 'compared'])
      expect(patchesOf(messages).flatMap(({ changes, uncovered = [] }) => [...changes, ...uncovered])).toMatchObject([
        { path: 'got' },
      ])
      await host.session('revert', { messageId })
      expect(readdirSync(worktree)).toEqual([])
    })

    test('leaves no process, placeholder or temporary file when Belay is killed', async () => {
      const { host, worktree } = await start()
      const note = `note-${process.pid}-${user}`
      const tree = `{ ${treeScript()}; } >> started`
      host
        .session('prompt', `unset NODE_OPTIONS; mkdir /tmp/${note}; readlink /proc/self/ns/net > started; ${tree}`)
        .catch(() => {})
      const started = () => readFileSync(join(worktree, 'started'), 'utf8').trim().split('\n')
      await expect.poll(() => started().length).toBe(9)
      const scratch = join(tmpdir(), `belay-sandbox-${user ?? process.getuid()}`)
      const notes = () => readdirSync(scratch).filter((folder) => existsSync(join(scratch, folder, 'tmp', note)))
      expect(notes()).toHaveLength(1)
      expect(inNetwork(started()[0]).length).toBeGreaterThan(10)
      expect(readdirSync(worktree)).toEqual(['.belay', '.mcp.json', 'started'])
      await host.stop()
      await expect.poll(() => [inNetwork(started()[0]), notes(), readdirSync(worktree)]).toEqual([[], [], ['started']])
    })
  })
}

test.runIf(HAS_SANDBOX)('a program that has used the sandbox ends by itself', async () => {
  const [{ port, url }, home] = [await listen(), scratchDir({ 'app/a': '' })]
  const program = `
    import { Agent } from 'belay-agent'
    import { scriptedModel } from 'belay-agent/testing'
    import { workspaceTools } from 'belay-agent/tools'
    const model = scriptedModel([${JSON.stringify(shellCalls(`${get(url)} > got`))}, 'Done.'])
    const tools = workspaceTools({ sandbox: { network: ['127.0.0.1:${port}'] } })
    await new Agent({ model, tools }).run('Go', { worktree: '${home}/app' }).result`
  const env = { PATH: process.env.PATH, HOME: home }
  await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], { env, timeout: 150_000 })
  expect(readFileSync(join(home, 'app/got'), 'utf8')).toBe('hello')
})

describe('the sandbox flags', () => {
  test.runIf(HAS_SANDBOX)('confine belay run, even with --yes', async () => {
    const [{ port, url }, home] = [await listen(), scratchDir({ 'app/.env': 'SECRET' })]
    const mock = await startMock('openai-compatible', [
      shellCalls(`cat .env > leak; echo x > ../new; ${get(url)} > ~/open/got`),
      'Done.',
    ])
    const flags = ['--sandbox-write', '~/open', '--sandbox-hide', '.env', '--sandbox-host', `127.0.0.1:${port}`]
    const options = { cwd: join(home, 'app'), env: { HOME: home } }
    expect((await runCli(['run', 'Go', '--yes', ...modelFlags(mock), ...flags], options)).code).toBe(0)
    expect(['app/leak', 'open/got'].map((path) => readFileSync(join(home, path), 'utf8'))).toEqual(['', 'hello'])
    expect(existsSync(join(home, 'new'))).toBe(false)
  })

  test('keep a link in the place of AGENTS.md from sending a secret to the model', async () => {
    const home = scratchDir({ 'app/a': '', '.ssh/key': 'SECRET' })
    symlinkSync('../.ssh/key', join(home, 'app/AGENTS.md'))
    const options = { cwd: join(home, 'app'), env: { HOME: home } }
    const { stderr } = await runCli(['run', 'Go', '--sandbox', '--model', 'demo', '-C', '.'], options)
    expect(stderr).toContain('AGENTS.md leads outside the worktree')
  })

  test.each([
    ['run Go --sandbox --agent agent.js', 'workspaceTools({ sandbox: true })'],
    ['--sandbox exec -- true', 'belay exec has no sandbox'],
    ['serve --sandbox --temporal 127.0.0.1:1', 'Give --sandbox to belay worker'],
    ['run Go --model demo --sandbox-host a/b', 'must be a host'],
    ['run Go --model demo --sandbox-port 80', 'from 1024'],
  ])('refuse: belay %s', async (line, words) => {
    const { code, stderr } = await runCli(line.split(' '), { cwd: scratchDir() })
    expect([code === 0, stderr]).toEqual([false, expect.stringContaining(words)])
  })
})
