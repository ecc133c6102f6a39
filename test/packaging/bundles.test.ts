import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, renameSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { startMock } from '../support/mock/index.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { asScript, environment, HAS_TOOLS, installedApp, recipe, STORY, sh, succeed } from './support.ts'

const app = installedApp()
const ALL_BUT_CHATS = ['page', 'search', 'sqlite', 'worktree', 'storedSession', 'isolate']

/** Runs the lines in order. The last runs `app.js`, which must end by itself, and warn of nothing. */
async function expectStory(lines: string[]) {
  for (const line of lines.slice(0, -1)) await succeed(app, line)
  const { status, stdout, stderr } = await sh(app, lines.at(-1))
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' })
  expect(JSON.parse(stdout)).toEqual(STORY)
}

/** Runs `needs.js`, and expects just these of its parts to be refused, with advice, and with no file changed. */
async function expectRefused(cwd: string, line: string, parts: string[], others = {}) {
  const mock = await startMock('openai-compatible', [{ text: 'Hello' }])
  const env = environment({ MODEL_URL: mock.url, MCP_SERVER: resolve('test/integrations/mcp-plain-server.mjs') })
  const reasonOf = (part) =>
    expect.stringMatching(
      part === 'page' ? /^page-missing: .*out of your bundle/ : /^missing-file: .*--external:.*--external=/,
    )
  const refused = JSON.parse(await succeed(cwd, line, env))
  expect(refused).toEqual({ ...Object.fromEntries(parts.map((part) => [part, reasonOf(part)])), ...others })
  expect(readdirSync(env.PROJECT).includes('made.txt')).toBe(!parts.includes('storedSession'))
}

function hide(path: string) {
  const file = join(app, 'node_modules', path)
  renameSync(file, `${file}.hidden`)
  onTestFinished(() => renameSync(`${file}.hidden`, file))
}

describe('the installed package', () => {
  test('comes without pg and Temporal, and needs neither', async () => {
    expect(['pg', '@temporalio'].filter((name) => existsSync(join(app, 'node_modules', name)))).toEqual([])
    await expectRefused(app, 'node needs.js', [])
  })

  test.each([
    ['belay-agent/dist/snapshot/worker/main.js', ['worktree', 'storedSession']],
    ['belay-agent/dist/snapshot/write-log/recorder/main.js', ['worktree', 'storedSession']],
    ['belay-agent/dist/snapshot/write-log/recorder/thread.js', ['worktree', 'storedSession']],
    ['belay-agent/dist/process/isolate/child.js', ['isolate']],
    ['belay-agent/dist/web', ['page']],
    [`@vscode/ripgrep-${process.platform}-${process.arch}`, ['search']],
    ['@libsql', ['sqlite']],
  ])('without %s refuses only %j', async (path, parts) => {
    hide(path)
    await expectRefused(app, 'node needs.js', parts)
  })

  test('without koffi compares trees, and says so', async () => {
    hide('koffi')
    const { stdout, stderr } = await sh(app, 'node app.js')
    expect(JSON.parse(stdout)).toEqual({ ...STORY, recording: 'compare' })
    expect(stderr).toContain('There is no write log here')
  })
})

describe.skipIf(!HAS_TOOLS)('esbuild', () => {
  const [lines] = recipe('esbuild').commands
  const asCommonJs = (line) => line.replace('--format=esm', '--format=cjs').replace('.mjs', '.cjs')

  test.each([
    ['as documented', (line) => line],
    ['with every package external', (line) => line.replace('--external:belay-agent', '--packages=external')],
    ['as CommonJS', asCommonJs],
  ])('a bundle runs a turn, a stop and an undo, %s', (_, vary) => expectStory(lines.map(vary)))

  test.each([
    // The MCP client needs CommonJS packages, which esbuild cannot put into an ES module.
    ['esm', 'mjs', { mcp: expect.stringContaining('Dynamic require') }],
    ['cjs', 'cjs', {}],
  ])('a bundle of everything as %s can chat, and is refused the rest', async (format, extension, others) => {
    const away = scratchDir()
    await succeed(app, `esbuild needs.js --bundle --platform=node --format=${format} --outfile=${away}/a.${extension}`)
    await expectRefused(away, `node a.${extension}`, ALL_BUT_CHATS, others)
  })

  test('a bundle with only the native packages external is refused before it edits a file', async () => {
    const natives = '--external:libsql --external:@vscode/ripgrep --external:koffi'
    await succeed(app, lines[0].replace('--external:belay-agent', natives))
    const env = environment()
    const { status, stderr } = await sh(app, lines[1], env)
    expect([status, stderr]).toEqual([1, expect.stringContaining('Belay cannot find its snapshot thread')])
    expect(readdirSync(env.PROJECT)).toEqual(['notes.txt'])
  })

  test('the client and the UI streams can be bundled for a browser', async () => {
    const code = "export * from 'belay-agent/client'; export * from 'belay-agent/ui'"
    const env = environment({ NODE_PATH: join(app, 'node_modules') })
    const bundle = await succeed(scratchDir({ 'a.js': code }), 'esbuild a.js --bundle --minify --format=esm', env)
    expect(bundle).toContain(' as createClient')
  })
})

describe.skipIf(!HAS_TOOLS)('Bun', () => {
  const [run, bundle, compile] = recipe('Bun').commands

  test.each([
    ['a program', run],
    ['a bundle', bundle],
    ['a compiled program', compile],
  ])('%s runs a turn, a stop and an undo', (_, lines) => expectStory(lines))

  test('so does a program that compares trees', async () => {
    const printed = await succeed(app, run[0], environment({ BELAY_RECORDING: 'compare' }))
    expect(JSON.parse(printed)).toEqual({ ...STORY, recording: 'compare' })
  })

  test('a model over HTTP, the server, MCP and an isolated tool work', () => expectRefused(app, 'bun run needs.js', []))

  test('a command ends when Bun is killed', async () => {
    const host = spawn('sh', ['-c', asScript('bun run hold.js')], { cwd: app, env: environment() })
    onTestFinished(() => void host.kill('SIGKILL'))
    const pid = Number((await once(host.stdout, 'data'))[0])
    expect(isRunning(pid)).toBe(true)
    host.kill('SIGKILL')
    await expect.poll(() => isRunning(pid)).toBe(false)
  })

  test('a compiled program with Belay inside can chat, and is refused the rest', async () => {
    const away = scratchDir()
    await succeed(app, `bun build needs.js --compile --outfile=${away}/needs`)
    await expectRefused(away, './needs', ALL_BUT_CHATS)
  })
})
