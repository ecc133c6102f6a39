import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags, runCli, shellCalls } from '../support/cli.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasTmux } from '../support/tmux.ts'
import { project } from './project.ts'

const turns = (...commands) => commands.flatMap((command) => [shellCalls(command), 'Done'])
const filesIn = (cwd) =>
  Object.fromEntries(readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name), 'utf8')]))

describe('undo on the command line', () => {
  it('undoes turn by turn, redoes all, and says when nothing is left', async () => {
    const { cwd, dataDir, mock, belay, run } = await project([...turns('echo new > a; echo b > b', 'rm b'), 'Hi'], {
      a: 'old\n',
    })
    const chat = await runCli(['-y', '--data-dir', dataDir, ...modelFlags(mock)], { cwd, input: 'first\nsecond\n' })
    expect(chat.stderr).toMatch(/\n2 files, \+2 -1\n.*\n1 file, \+0 -1\n/s)

    expect(await belay('undo')).toEqual({ code: 0, stdout: 'Undone: second\n  restored  b\n', stderr: '' })
    expect(filesIn(cwd)).toEqual({ a: 'new\n', b: 'b\n' })
    expect((await belay('diff')).stderr).toBe('2 files, +2 -1\n')
    expect((await belay('undo')).stdout).toBe('Undone: first (and 1 later turn)\n  restored  a\n  deleted   b\n')
    expect(filesIn(cwd)).toEqual({ a: 'old\n' })
    expect(await belay('undo')).toEqual({ code: 0, stdout: 'There is nothing to undo.\n', stderr: '' })

    expect((await belay('gc')).stdout).toMatch(/^Freed [\d.]+ kB\. Snapshots now take [\d.]+ kB\.\n$/)
    expect((await belay('redo')).stdout).toBe('Redone: first (and 1 later turn)\n  redone    a\n')
    expect(filesIn(cwd)).toEqual({ a: 'new\n' })

    await belay('undo')
    expect((await run('third', '-c')).stderr).toContain('An undo of 1 turn is pending. A new prompt makes it final.')
    expect(mock.requests.at(-1).text).not.toContain('rm b')
    expect((await belay('redo')).stdout).toBe('There is nothing to redo.\n')
  })

  it('changes nothing in a conflict or a dry run, and then skips or overwrites as told', async () => {
    const { cwd, belay, run } = await project(turns('echo agent > a; echo b > b'), { a: 'old\n' })
    await run('go', '-y')
    writeFileSync(join(cwd, 'a'), 'mine\n')
    const [refused, dry] = [await belay('undo'), await belay('undo', '--dry-run')]
    expect(refused).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/in:\n {2}a\n.*--on-conflict skip.*--on-conflict overwrite/s),
    })
    expect(dry).toMatchObject({ code: 1, stdout: 'Would undo: go\n  deleted   b\n  conflict  a\n' })
    expect((await belay('undo', '--dry-run', '--on-conflict', 'overwrite')).code).toBe(0)
    expect(filesIn(cwd)).toEqual({ a: 'mine\n', b: 'b\n' })

    await belay('undo', '--on-conflict', 'overwrite')
    expect(filesIn(cwd)).toEqual({ a: 'old\n' })
    await belay('redo')
    expect((await belay('undo', '--on-conflict', 'skip')).stdout).toContain('skipped   a')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n' })
  })

  it('prints a patch that git applies, and lists what is not covered', async () => {
    const files = { 'a b.txt': 'one\r\ntwo\r\n', gone: 'x', '.gitignore': '*.log\n' }
    const { cwd, belay, run } = await project(
      turns(`printf 'one\\r\\n2\\r\\n' > 'a b.txt'; mv gone né; touch x.log`),
      files,
    )
    await run('go', '-y')
    const { stdout, stderr } = await belay('diff', '--all')
    const copy = scratchDir(files)
    execFileSync('git', ['apply'], { cwd: copy, input: stdout, stdio: 'pipe' })
    expect({ ...filesIn(copy), 'x.log': '' }).toEqual(filesIn(cwd))
    expect(stderr).toMatch(/^3 files, \+2 -2\nNot covered by undo:\n.*x\.log/)
    expect((await belay('undo')).stdout).toMatch(/Not covered by undo:\n.*x\.log/)
  })

  it('lets no name or content send an escape code', async () => {
    const write = { name: 'write', args: { path: 'a\x1b[2J\nb', content: '\x1b]0;title\x07\rover\n' } }
    const { belay, run } = await project([{ calls: [write] }, 'Done'])
    await run('go')
    const [diff, undo] = [await belay('diff'), await belay('undo')]
    expect(diff.stdout).toContain('+\\u001b]0;title\\u0007\\u000dover\n')
    expect(diff.stdout).not.toContain('\x1b')
    expect(undo.stdout).toBe('Undone: go\n  deleted   a\\u001b[2J\\nb\n')
  })

  it('shows that a snapshot failed, and goes on', async () => {
    const { cwd, mock } = await project([{ calls: [{ name: 'write', args: { path: 'a', content: '' } }] }, 'Done'])
    const { code, stderr } = await runCli(['run', 'go', ...modelFlags(mock)], { cwd, env: { PATH: scratchDir() } })
    expect(stderr).toMatch(/! Undo will not cover all of this turn\. .*git/)
    expect(code).toBe(0)
  })
})

describe.skipIf(!hasTmux)('undo in the chat', () => {
  it('shows a diff in colour, hands the prompt back, and tells a later chat of the pending undo', async () => {
    const { cwd, chat } = await project(turns('echo new > a', 'echo b > b'), { a: 'old\n' })
    const pane = await chat('-y')
    pane.send('first')
    await pane.shows('1 file, +1 -1\nTokens')
    pane.send('/diff')
    await pane.shows('a modified, +1 -1\n@@ -1,1 +1,1 @@\n-old\n+new')
    expect(pane.text('styled')).toMatch(/\[31m\S*-old\n\S*\[32m\S*\+new/)
    pane.send('second')
    await pane.shows('1 file, +1 -0\nTokens')
    pane.send('/undo')
    expect(await pane.shows('/redo.\n\n› second')).toMatch(/› second$/)
    pane.send('/undo')
    await pane.shows('/redo.\n\n› first')
    expect(filesIn(cwd)).toEqual({ a: 'old\n' })
    pane.send('/exit')
    await pane.shows('[exit 0]')

    const later = await chat('-c')
    expect(await later.shows('An undo of 2 turns is pending.')).not.toContain('second')
    later.send('/redo')
    await later.shows('Redone: first')
    expect(filesIn(cwd)).toEqual({ a: 'new\n', b: 'b\n' })
  })

  it('asks about a conflict, and takes Esc for no', async () => {
    const { cwd, chat } = await project(turns('echo agent > a; echo b > b'), { a: 'old\n' })
    const pane = await chat('-y')
    pane.send('work')
    await pane.shows('Tokens')
    writeFileSync(join(cwd, 'a'), 'mine\n')
    pane.send('/undo')
    await pane.shows('undo in:\n  a\nWhat about those files? [s]kip [o]verwrite [c]ancel')
    pane.press('Escape')
    await pane.shows('The undo is cancelled.')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n', b: 'b\n' })
    pane.send('/undo')
    await pane.shows('What about those files?')
    pane.send('s')
    await pane.shows('skipped   a')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n' })
  })
})
