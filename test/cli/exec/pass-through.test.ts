import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { runCli } from '../../support/cli.ts'
import { scratchDir } from '../../support/scratch.ts'
import { hasTmux, startPane } from '../../support/tmux.ts'
import { place, RECORDINGS, treeOf } from './support.ts'

/** Prints each signal that it gets, and its window's size. A line of input suspends it alone, or ends it. */
const REPORTER = `
let count = 0
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGCONT']) process.on(signal, () => console.log(++count, signal))
process.stdout.on('resize', () => console.log('size', process.stdout.columns, process.stdout.rows))
process.stdin.on('data', (line) => (String(line).includes('suspend') ? process.kill(process.pid, 'SIGSTOP') : process.exit(7)))
console.log('ready', process.stdin.isTTY)`

describe.each(RECORDINGS)('belay exec, recording by %s', (recording) => {
  it('passes on the streams, the environment and the exit code', async () => {
    const { cwd, env } = place(recording)
    const script = 'belay mark; cat; echo "$OPENAI_API_KEY $1" >&2; exit 3'
    const options = { cwd, env: { ...env, OPENAI_API_KEY: 'key' }, input: '{"prompt":"mine"}' }
    const ended = await runCli(['exec', '--', 'sh', '-c', script, 'sh', '--help'], options)
    expect(ended).toEqual({ code: 3, stdout: options.input, stderr: 'key --help\n' })
  })

  it('delivers each signal once, whether it was sent to Belay or to its group, and dies as the program does', async () => {
    const { shell } = place(recording, { 'reporter.cjs': REPORTER })
    const { child, send, nextLine, ended } = await shell()
    send(`exec '${process.execPath}' reporter.cjs`)
    await nextLine()
    const signals = [
      [1, 'SIGINT'],
      [1, 'SIGTERM'],
      [-1, 'SIGINT'],
      [1, 'SIGHUP'],
    ]
    for (const [at, [sign, signal]] of signals.entries()) {
      process.kill(sign * child.pid, signal)
      expect(await nextLine()).toBe(`${at + 1} ${signal}`)
    }
    child.kill('SIGUSR2')
    expect(await ended).toEqual({ code: null, signal: 'SIGUSR2' })
  })

  it("says that a folder which the command names as an agent's state is not recorded", async () => {
    const { cwd, env } = place(recording, { 'src/a': '' })
    const { stderr } = await runCli(['exec', '--', 'true', 'CODEX_HOME=src'], { cwd, env })
    expect(stderr).toContain("names src as an agent's own state, so no change in it will be recorded.")
  })

  it.skipIf(!hasTmux)('warns of a push as the program ends', async () => {
    const { cwd, env } = place(recording, { a: '' })
    const remote = scratchDir()
    const git = 'git -c user.name=Test -c user.email=test@example.com'
    const setUp = `git init -q --bare ${remote}; git init -qb main; git remote add origin ${remote}; git add a; ${git} commit -qm a`
    execFileSync('sh', ['-ec', setUp], { cwd })
    const pane = startPane(['exec', '--', 'git', 'push', '-q', 'origin', 'main'], { cwd, env })
    expect(await pane.shows('[exit 0]')).toMatch(
      /0 files and git's state\..*Not covered by undo:\s+The push to origin\/main/s,
    )
  })

  it.skipIf(!hasTmux)('shares the terminal: Ctrl+C, the window size, and Ctrl+Z with an undo before fg', async () => {
    const shell = `require('node:child_process').spawnSync('bash', ['--norc', '+o', 'history'], { stdio: 'inherit' })`
    const { cwd, env } = place(recording, { 'reporter.cjs': REPORTER, 'shell.cjs': shell })
    const pane = startPane([], { cwd, env, entry: join(cwd, 'shell.cjs') })
    pane.send(`belay exec -- sh -c 'touch made; exec "$0" reporter.cjs' '${process.execPath}'`)
    await pane.shows('ready true')
    pane.press('C-c')
    await pane.shows('1 SIGINT')
    pane.tmux('resize-window', '-x', '100', '-y', '30')
    await pane.shows('size 100 30')

    pane.press('C-z')
    await pane.shows('Stopped')
    pane.send('belay undo; fg; echo "status $?"')
    await pane.shows('2 SIGCONT')
    expect(Object.keys(treeOf(cwd))).not.toContain('made')
    pane.send('suspend')
    await pane.shows('status 148')
    pane.send('fg; echo "status $?"')
    await pane.shows('3 SIGCONT')
    pane.send('quit')
    await pane.shows('status 7')
  })
})

describe('belay exec', () => {
  it('refuses what it cannot run as a shell would, and leaves no session', async () => {
    const { cwd, belay } = place('auto', { plain: '' })
    writeFileSync(join(cwd, 'script'), '#!/no/such/interpreter\n', { mode: 0o755 })
    expect(await belay('exec', '--', 'no\x1b[2Jsuch')).toMatchObject({
      code: 127,
      stderr: "belay: 'no\\u001b[2Jsuch': command not found\n",
    })
    expect((await belay('exec', '--', './plain')).code).toBe(126)
    expect((await belay('exec', '--', './script')).code).toBe(127)
    expect(await belay('exec', 'sh', '-c', 'true')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Put --'),
    })
    expect((await belay('sessions')).stdout).toBe('')
  })
})
