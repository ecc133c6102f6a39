import { once } from 'node:events'
import { readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createClient } from '../../../src/client/index.ts'
import { HAS_SANDBOX } from '../../sandbox/support.ts'
import { BIN, runCli, shellCalls, startCli } from '../../support/cli.ts'
import { configured, SERVER } from './support.ts'

test('belay config says where each value comes from, and hides secrets', async () => {
  const mcpServers = {
    local: { command: 'npx', args: ['--key', 'SECRET'], env: { KEY: 'SECRET' } },
    remote: { url: 'https://example.com/SECRET?key=SECRET', headers: { Authorization: 'SECRET' } },
  }
  const personal = { baseUrl: 'http://me:SECRET@localhost/v1?key=SECRET', stallTimeout: 1, maxRepeats: 3, mcpServers }
  const project = '\ufeff// Ours\r\n{ "stallTimeout": 2, "maxRepeats": 4, "permissions": { "deny": ["grep"], }, }\r\n'
  const { belay, trust, home, mock } = await configured({ personal, project: Buffer.from(project, 'utf16le') })
  await trust()
  const { stdout } = await belay('config', '--max-repeats', 'off', '--deny', 'glob', '-C', 'pkg')
  expect(stdout.replaceAll(home, '~').replace(/(\S) {2,}/g, '$1 ')).toBe(`Files:
  ~/.config/belay/config.json
  ~/app/.belay/config.json is trusted

From the defaults:
  permissions.mode accept-edits
  sandbox false

From ~/.config/belay/config.json:
  model openai-compatible/${mock.modelId}
  baseUrl http://***@localhost/v1?***
  mcpServers local: KEY=*** npx *** ***
  mcpServers remote: https://example.com/*** Authorization=***

From ~/app/.belay/config.json:
  stallTimeout 2
  permissions.deny grep

From the command line:
  maxRepeats off
  permissions.deny glob
`)
})

test("a project's paths mean the same from a folder below it, and the person's servers start outside it", async () => {
  const read = (path) => ({ calls: [{ name: 'read', args: { path } }] })
  const { belay, mock, has } = await configured({
    personal: { mcpServers: { plain: SERVER }, permissions: { deny: ['Bash(rm *)', 'absent__tool'] } },
    project: { permissions: { deny: ['Read(pkg/key.txt)', 'Read(a.txt)'] } },
    files: { 'app/pkg/key.txt': 'SECRET', 'app/pkg/a.txt': 'open to all', 'app/pkg/.belay/config.json': '// None' },
    replies: [read('key.txt'), read('a.txt'), 'Done'],
  })
  const { stderr } = await belay('run', 'go', '-C', 'pkg')
  expect(mock.requests[2].text.match(/SECRET|open to all/g)).toEqual(['open to all'])
  expect(stderr.match(/rule ".*" names no tool/g)).toEqual(['rule "Bash(rm *)" names no tool'])
  expect([has('.config/belay/starts'), has('app/pkg/starts')]).toEqual([true, false])
})

test("a server adds the restrictions of each session's folder, and --temporal ignores the files", async () => {
  const { belay, options, has } = await configured({
    personal: { permissions: { mode: 'auto' }, undo: { skip: ['x'] } },
    files: { 'app/pkg/.belay/config.json': '{ "permissions": { "deny": ["shell(touch no)"] } }' },
    replies: [shellCalls('touch no'), shellCalls('touch yes'), 'Done'],
  })
  const server = startCli(['serve', '--port', '0', '--token', 'token'], options)
  const [line] = await once(server.child.stdout, 'data')
  const client = createClient({ baseUrl: new URL(line).origin, token: 'token' })
  const { id } = await client.createSession({ worktree: join(options.cwd, 'pkg') })
  await client.prompt(id, { text: 'go' })
  await expect.poll(() => has('app/pkg/yes')).toBe(true)
  expect(has('app/pkg/no')).toBe(false)
  expect((await belay('serve', '--temporal', '127.0.0.1:1')).stderr).toContain('--temporal needs Postgres')
})

test.skipIf(!HAS_SANDBOX)(
  "a project opens the person's sandbox where it says, and not where its links lead",
  async () => {
    const { belay, trust, has, home } = await configured({
      personal: { sandbox: true },
      project: { sandbox: { write: ['cache', 'link'] } },
      files: { 'outside/a': '' },
      replies: [shellCalls('touch ../cache/made ../link/made ../made; true'), 'Done'],
    })
    symlinkSync('../outside', join(home, 'app/link'))
    await trust()
    expect((await belay('run', 'go', '--yes', '-C', 'pkg')).stderr).toContain('since it leads through a link')
    expect(['app/cache/made', 'outside/made', 'app/made'].map(has)).toEqual([true, false, false])
  },
)

test('a configured sandbox refuses --agent, until a flag turns it off', async () => {
  const { belay } = await configured({ personal: { sandbox: true }, project: { sandbox: false } })
  expect((await belay('run', 'go', '--agent', 'a.js')).stderr).toMatch(/belay\/config.json turns the sandbox on/)
  expect((await belay('run', 'go', '--agent', 'a.js', '--no-sandbox')).stderr).toContain('a.js, which does not exist')
})

test('a --workspace command that starts no far side is told what is expected while it is silent', async () => {
  const { child } = startCli(['sessions', '--workspace', `"${process.execPath}" -e process.stdin.resume()`])
  expect(String(await once(child.stderr, 'data'))).toContain('must start the far side')
})

test("belay exec follows undo's patterns, and a file that breaks meanwhile neither blocks nor misleads undo", async () => {
  const files = { 'work/.gitignore': 'big/\nnode_modules/\n', 'work/big/old': 'old', 'work/node_modules/a': 'old' }
  const personal = { undo: { skip: ['big/'], cover: ['node_modules'] } }
  const { home, options, has } = await configured({ personal, files })
  const inWork = { ...options, cwd: join(home, 'work') }
  const belay = `"${process.execPath}" "${BIN}"`
  const script = `echo new > node_modules/a; touch big/new; echo { > ~/.config/belay/config.json; ${belay} mark; touch made; ${belay} log`
  await runCli(['exec', '--recording', 'compare', '--', 'sh', '-c', script], inWork)
  expect((await runCli(['undo'], inWork)).stderr).toContain('Going on without the configuration')
  await runCli(['undo'], inWork)
  expect(['made', 'big/old', 'big/new'].map((path) => has(`work/${path}`))).toEqual([false, true, true])
  expect(readFileSync(join(home, 'work/node_modules/a'), 'utf8')).toBe('old')
})
