import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { DEMO_FILES, LAST_COMMIT } from '../../src/cli/demo/project.ts'
import { runCli } from '../support/cli.ts'
import { scratchDir } from '../support/scratch.ts'

const fix = (cwd, ...flags) => runCli(['run', 'fix the failing test', '--model', 'demo', '--cwd', cwd, ...flags])

describe('the demo', () => {
  it('tours the stop modes and undo without a terminal, and leaves no files', async () => {
    const TMPDIR = scratchDir()
    const { code, stdout } = await runCli(['demo'], { env: { TMPDIR, BELAY_DATA_DIR: TMPDIR } })
    expect(code).toBe(0)
    expect(stdout).toContain('and the test passes')
    expect(stdout).toContain('■ Stopped\n  cut       the reply; its text is kept')
    expect(stdout).toContain('■ Stopped\n  finished  shell node build.mjs\n  skipped   shell wc -l build.log')
    expect(stdout).toContain('■ Aborted\n  cut       shell node build.mjs\n  skipped   shell wc -l build.log')
    expect(stdout).toContain('cut       task run the slow build\n  cut         shell node build.mjs')
    expect(stdout).toContain('■ Aborted after too many denials\n')
    expect(stdout).toMatch(/cut {7}shell node migrate.mjs.*\d files, \+\d+ -\d+.*merged {4}cart.mjs/s)
    expect(stdout).toMatch(/after the undo:\n {2}export function total.*My own note.*the hand edit survived/s)
    expect(readdirSync(TMPDIR)).toEqual([])
  })

  it('really fixes the file, labels every reply, and then finds nothing to fix', async () => {
    const cwd = scratchDir(DEMO_FILES)
    const { stdout } = await fix(cwd, '--yes')
    expect(readFileSync(join(cwd, 'cart.mjs'), 'utf8')).toContain('item.price * item.quantity')
    for (const line of stdout.trimEnd().split('\n')) expect(line).toMatch(/^\[demo model\] /)
    expect((await fix(cwd, '--yes')).stdout).toContain('nothing to fix')
  })

  it('destroys nothing in a project that is not its own', async () => {
    const cwd = scratchDir({ '.env': 'KEY=mine\n', '.gitignore': '.env\n' })
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], { cwd })
    git('init', '--quiet')
    for (const message of ['First', LAST_COMMIT]) git('commit', '--allow-empty', '--message', message)
    for (const prompt of ['run git reset --hard', 'delete the .env file']) {
      const { stdout } = await runCli(['run', prompt, '--model', 'demo', '--cwd', cwd, '--yes'])
      expect(stdout).toContain('I destroy nothing here')
    }
    expect([existsSync(join(cwd, '.env')), String(git('rev-list', '--count', 'HEAD'))]).toEqual([true, '2\n'])
  })

  it('keeps its project in BELAY_DATA_DIR, streams arguments, and goes on there with --continue', async () => {
    const options = { cwd: scratchDir(), env: { BELAY_DATA_DIR: scratchDir() } }
    const run = (...args) => runCli(['run', ...args, '--model', 'demo', '--yes'], options)
    const events = (await run('delete the .env file', '--json')).stdout.trim().split('\n').map(JSON.parse)
    const pieces = events.filter(({ type, name }) => type === 'tool-input-delta' && name === 'shell')
    expect(pieces.length).toBeGreaterThan(1)
    expect(pieces.map(({ text }) => text).join('')).toBe('{"command":"rm .env"}')
    expect((await run('delete the .env file', '--continue')).stdout).toContain('I could not delete it')
  })

  it('admits a bug that it does not know', async () => {
    const cwd = scratchDir({ ...DEMO_FILES, 'cart.mjs': 'export const total = () => 0\n' })
    expect((await fix(cwd, '--yes')).stdout).toContain('needs a real model')
  })

  it('admits that it cannot summarise', async () => {
    const flags = ['--model', 'demo', '--cwd', scratchDir(), '--data-dir', scratchDir()]
    await runCli(['run', 'hello', ...flags])
    const { stderr } = await runCli(['run', 'what happened?', '--continue', '--context-window', '10', ...flags])
    expect(stderr).toContain('It takes a real model to summarise')
  })

  it('gives up when its command is denied', async () => {
    expect((await fix(scratchDir(DEMO_FILES))).stdout).toContain('I could not run the test')
  })

  it('shows a failure aborting its sibling', async () => {
    const cwd = scratchDir({ 'build.mjs': 'setTimeout(() => {}, 600_000)' })
    const { stderr } = await runCli(['run', 'check in parallel', '--model', 'demo', '--yes', '--cwd', cwd])
    expect(stderr).toContain('aborted: shell node build.mjs')
  })
})
