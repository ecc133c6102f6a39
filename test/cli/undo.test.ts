import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { BIN, environment, modelFlags, runCli } from '../support/cli.ts'
import { filesIn, project, turns } from '../support/project.ts'
import { COMPARED } from '../support/recording.ts'
import { scratchDir } from '../support/scratch.ts'

/** The headline and the rows of a report, without the explanations under them. */
const rowsOf = ({ stdout }) => stdout.replace(/^ {2}(\(\?\)|Not watched).*/ms, '').replaceAll(' (?)', '')

describe('undo on the command line', () => {
  it('names the files that a patch cannot carry', async () => {
    const { belay, run } = await project(turns("touch empty; printf '\\0\\1' > binary; echo a > text"))
    await run('go', '-y')
    expect((await belay('diff')).stderr.match(/(?<=The patch leaves out )\w+/g)).toEqual(['binary', 'empty'])
  })

  it('undoes turn by turn, redoes all, and says when nothing is left', async () => {
    const { cwd, dataDir, mock, belay, run } = await project(
      [...turns('echo new > a; echo b > b', 'rm b'), 'Hi'],
      { a: 'old\n' },
      COMPARED,
    )
    const chat = await runCli(['-y', '--data-dir', dataDir, ...modelFlags(mock)], {
      cwd,
      env: { BELAY_RECORDING: 'compare' },
      input: 'first\nsecond\n',
    })
    expect(chat.stderr).toMatch(/\n2 files, \+2 -1\n.*\n1 file, \+0 -1\n/s)

    const first = await belay('undo')
    expect(first).toMatchObject({ code: 0, stderr: '' })
    expect(first.stdout).toMatch(/^Undone: second\n {2}restored {2}b \(\?\)\n {2}\(\?\) changed while a command ran/)
    expect(first.stdout).toMatch(/belay trash restore PATH\n.*the same undo with --keep PATH\n {2}Not watched/)
    expect(filesIn(cwd)).toEqual({ a: 'new\n', b: 'b\n' })
    expect((await belay('diff')).stderr).toBe('2 files, +2 -1\n')
    expect(rowsOf(await belay('undo'))).toBe('Undone: first (and 1 later turn)\n  restored  a\n  deleted   b\n')
    expect(filesIn(cwd)).toEqual({ a: 'old\n' })
    expect(await belay('undo')).toEqual({ code: 0, stdout: 'There is nothing to undo.\n', stderr: '' })

    expect((await belay('gc')).stdout).toMatch(/^Freed [\d.]+ kB\. Snapshots now take [\d.]+ kB\.\n$/)
    expect((await belay('redo')).stdout).toBe('Redone: first (and 1 later turn)\n  redone    a\n')
    expect(filesIn(cwd)).toEqual({ a: 'new\n' })

    await belay('undo')
    expect((await belay('redo', '--dry-run')).stdout).toMatch(/^Would redo: second\n {2}deleted {3}b\n/)
    expect((await run('third', '-c')).stderr).toContain('An undo of 1 turn is pending. A new prompt makes it final.')
    expect(mock.requests.at(-1).text).not.toContain('rm b')
    expect((await belay('redo')).stdout).toBe('There is nothing to redo.\n')
  })

  it('prints all of a diff that is too large to hold at once, or that of the paths that are named', async () => {
    const command = 'for n in 1 2 3 4; do yes "$(printf %0999d $n)" | head -3000 > $n; done; mkdir d; echo z > d/z'
    const { belay, run } = await project(turns(command), {})
    expect((await run('go', '-y')).stderr).toContain('5 files, +12001 -0')
    const { stdout, stderr } = await belay('diff')
    expect([stdout.match(/^\+0+\d$/gm).length, stdout.match(/^\+\+\+ .*/gm), stderr]).toEqual([
      12000,
      ['1', '2', '3', '4', 'd/z'].map((path) => `+++ b/${path}`),
      '5 files, +12001 -0\n',
    ])
    expect(await belay('diff', 'd')).toMatchObject({ stdout: '--- /dev/null\n+++ b/d/z\n@@ -0,0 +1,1 @@\n+z\n' })
    expect((await belay('diff', 'none')).stderr).toContain('The last turn changed no such files.')
  })

  it('changes nothing in a conflict or a dry run, and then skips or overwrites as told', async () => {
    const { cwd, belay, run } = await project(turns('echo agent > a; echo b > b'), { a: 'old\n' })
    await run('go', '-y')
    writeFileSync(join(cwd, 'a'), 'mine\n')
    const [refused, dry] = [await belay('undo'), await belay('undo', '--dry-run')]
    expect(refused).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/conflict {2}a\b.*-mine\n +\+old\n.*--on-conflict skip.*--on-conflict overwrite/s),
    })
    expect(dry).toMatchObject({ code: 1, stdout: expect.stringMatching(/conflict {2}a\b.*deleted {3}b/s) })
    expect((await belay('undo', '--dry-run', '--on-conflict', 'overwrite')).code).toBe(0)
    expect(filesIn(cwd)).toEqual({ a: 'mine\n', b: 'b\n' })

    await belay('undo', '--on-conflict', 'overwrite')
    expect(filesIn(cwd)).toEqual({ a: 'old\n' })
    await belay('redo')
    expect((await belay('undo', '--on-conflict', 'skip')).stdout).toMatch(/^Partly undone: go\n {2}stays {5}a\b/)
    expect(filesIn(cwd)).toEqual({ a: 'mine\n' })
  })

  it('prints a patch that git applies, and names private files and what is not covered', async () => {
    const files = { 'a b.txt': 'one\r\ntwo\r\n', gone: 'x', '.gitignore': '*.log\nnode_modules\n' }
    const command = `printf 'one\\r\\n2\\r\\n' > 'a b.txt'; mv gone né; echo secret > x.log; rm -r node_modules`
    const { cwd, belay, run } = await project(turns(command), { ...files, 'node_modules/x/index.js': '' }, COMPARED)
    expect((await run('go', '-y')).stderr).toMatch(/Not covered by undo:\n.*node_modules/)
    const { stdout, stderr } = await belay('diff', '--all')
    const copy = scratchDir(files)
    execFileSync('git', ['apply'], { cwd: copy, input: stdout, stdio: 'pipe' })
    expect({ ...filesIn(copy), 'x.log': 'secret\n' }).toEqual(filesIn(cwd))
    expect(stdout).not.toContain('x.log')
    expect(stderr).toMatch(/^4 files, \+2 -2\nLeft out.*\n {2}added {5}x\.log\nNot covered by undo:\n.*node_modules/)

    expect(await belay('undo', '--strict')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/stays .*node_modules/),
    })
    expect(filesIn(cwd)).toHaveProperty('né')
    expect(await belay('undo')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Partly undone: go\n.* {2}stays {5}node_modules/s),
    })
  })

  it('lets no name or content send an escape code', async () => {
    const write = { name: 'write', args: { path: 'a\x1b[2J\nb', content: '\x1b]0;title\x07\rover\n' } }
    const { belay, run, cwd, dataDir } = await project([{ calls: [write] }, 'Done'])
    await run('go')
    const copy = scratchDir()
    execFileSync('sh', ['-c', '"$0" "$1" diff -C "$2" > patch && git apply patch', process.execPath, BIN, cwd], {
      cwd: copy,
      env: environment({ BELAY_DATA_DIR: dataDir }),
      stdio: 'pipe',
    })
    expect(filesIn(copy)).toMatchObject({ [write.args.path]: write.args.content })
    const [diff, undo] = [await belay('diff'), await belay('undo')]
    expect(diff.stderr).toContain('For a patch that applies, redirect to a file.')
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
