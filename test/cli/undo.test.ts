import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags, runCli } from '../support/cli.ts'
import { filesIn, project, turns } from '../support/project.ts'
import { scratchDir } from '../support/scratch.ts'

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
