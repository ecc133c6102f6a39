import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags, runCli } from '../support/cli.ts'
import { filesIn, linesOf, project, turns } from '../support/project.ts'

const codeOf = ({ code, stdout }) => [code, JSON.parse(stdout).error.code]

describe('choosing what to undo', () => {
  it('moves the boundaries of files and conversation apart, and never applies a turn again unasked', async () => {
    const { cwd, belay, run, open } = await project(turns('echo a > a', 'echo b > b', 'echo c > c'))
    await run('first', '-y')
    await run('second', '-y', '-c')
    await run('third', '-y', '-c')
    const session = await open()

    await belay('undo', 'a')
    expect((await belay('undo', '--keep', 'c')).stdout).toMatch(/^Partly undone: third\n/)
    expect(filesIn(cwd)).toEqual({ b: 'b\n', c: 'c\n' })
    expect((await belay('undo')).stdout).toMatch(/^Partly undone: second \(and 1 later turn\)\n/)
    expect(filesIn(cwd)).toEqual({ c: 'c\n' })
    await session.unrevert()

    expect((await belay('undo', '--only', 'files')).stdout).toMatch(/^Undone: third \(files only\)\n/)
    expect((await belay('undo')).stdout).toMatch(/^Undone: third\n/)
    await belay('undo', '--only', 'conversation')
    expect(filesIn(cwd)).toEqual({ a: 'a\n', b: 'b\n' })
    expect((await belay('log')).stdout.replace(/\d{4}-\S+ \S+/g, 'TIME').split('\n')).toEqual([
      ...['1  TIME  first', '  added     a'],
      ...['2  TIME  second (conversation undone)', '  added     b'],
      ...['3  TIME  third (undone)', '  added     c (undone)', ''],
    ])
    await belay('undo')
    expect(filesIn(cwd)).toEqual({ a: 'a\n' })
  })

  it('restores the version that was on disk, and labels those that an undo of several turns passed over', async () => {
    const { cwd, belay, run } = await project(turns('echo v1 > a; echo x > b', 'echo v2 > a; rm b'), { a: 'old\n' })
    await run('first', '-y')
    await run('second', '-y', '-c')
    writeFileSync(join(cwd, 'a'), 'mine\n')
    await belay('undo', '--to', '1', '--on-conflict', 'overwrite')
    expect((await belay('trash')).stdout).toMatch(/by an undo\n.* a\n(.* [ab] \(an earlier version.*\n){2}To get/)
    await belay('trash', 'restore', 'a')
    await belay('trash', 'restore', 'b')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n', b: 'x\n' })
  })

  it('refuses a bad turn, path or token, and does what a dry run showed', async () => {
    const { cwd, belay, run } = await project(turns('echo a > a; echo b > b'))
    await run('go', '-y')
    const refused = async (...args) => codeOf(await belay('undo', '--json', ...args))
    expect(await refused('--to', '2')).toEqual([1, 'message-not-found'])
    expect(await refused('a', '--keep', 'a')).toEqual([1, 'invalid-path'])
    expect((await belay('undo', '--expect', 'bad')).stderr).toContain('not the token of a preview')
    expect(await refused('')).toEqual([1, 'invalid-path'])
    expect(await refused('--only', 'all')).toEqual([2, 'usage'])
    const [{ messageId }] = linesOf((await belay('log', '--json')).stdout)
    const choice = ['--to', messageId, '--keep', 'b']
    const [, token] = /--expect (\S+)/.exec((await belay('undo', '--dry-run', ...choice)).stdout)
    expect(await refused('--expect', token)).toEqual([1, 'preview-stale'])
    expect(filesIn(cwd)).toEqual({ a: 'a\n', b: 'b\n' })

    const { stdout } = await belay('undo', '--json', '--strict', '--expect', token, ...choice)
    expect(JSON.parse(stdout)).toMatchObject({ deleted: ['a'], stays: [{ path: 'b', reason: 'kept' }] })
  })

  it("takes git's state back unless told not to, and covers the ignored paths that the flags name", async () => {
    const { cwd, belay, run } = await project(turns('git branch x; rm -r node_modules uploads'), {
      '.gitignore': 'node_modules\nuploads\n',
      'node_modules/x.js': 'x',
      'uploads/y': 'y',
    })
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@a', ...args], { cwd, encoding: 'utf8' })
    git('init', '-q')
    git('commit', '-q', '--allow-empty', '-m', 'first')
    const { stderr } = await run('go', '-y', '--undo-cover', 'node_modules', '--undo-skip', 'uploads')
    expect(stderr).toMatch(/Not covered by undo:\n.*uploads/)
    expect((await belay('undo', '--no-git')).stdout).toMatch(/stays +Git's state/)
    expect([git('branch', '--list', 'x'), readFileSync(join(cwd, 'node_modules/x.js'), 'utf8')]).toEqual(['  x\n', 'x'])
    expect((await belay('undo', '--to', '1')).stdout).toMatch(/\n {2}git +.*\bx\b/)
    expect(git('branch', '--list', 'x')).toBe('')
  })

  it('names a change in the repository around the folder, and takes it back only with --outside', async () => {
    const { cwd, belay, run } = await project(turns('echo new > a; echo new > ../lock'), {
      lock: 'old\n',
      'app/a': 'old\n',
    })
    execFileSync('git', ['init', '-q'], { cwd })
    const contents = () => ['app/a', 'lock'].map((path) => readFileSync(join(cwd, path), 'utf8'))
    await run('go', '-y', '-C', 'app')
    expect(codeOf(await belay('undo', '-C', 'app', '--strict', '--json'))).toEqual([1, 'undo-incomplete'])
    expect((await belay('undo', '-C', 'app')).stdout).toMatch(/^Partly undone: go\n {2}stays +\S*lock\s+is\s+outside/)
    expect(contents()).toEqual(['old\n', 'new\n'])
    expect((await belay('undo', '-C', 'app', '--to', '1', '--outside')).stdout).toMatch(
      /^Undone: go\n {2}restored +\S*lock/,
    )
    expect(contents()).toEqual(['old\n', 'old\n'])
    await belay('redo', '-C', 'app')
    expect(contents()).toEqual(['new\n', 'new\n'])
  })

  it("shows the diff of the turn before one whose only change, to git's state, is undone", async () => {
    const { cwd, belay, run } = await project(turns('echo new > a', 'git add a'))
    execFileSync('git', ['init', '-q'], { cwd })
    await run('first', '-y')
    await run('second', '-y', '-c')
    await belay('undo', '--only', 'files')
    expect((await belay('diff')).stdout).toContain('+new')
  })

  it('suggests commands that reach the same session', async () => {
    const { cwd, dataDir, list, mock } = await project(turns('echo new > a'))
    const options = { cwd, env: { BELAY_DATA_DIR: dataDir, BELAY_RECORDING: 'compare' } }
    await runCli(['run', '-y', ...modelFlags(mock), 'go'], options)
    const [{ id }] = await list()
    const { stdout } = await runCli(['undo', '-s', id], options)
    expect(stdout).toContain(`belay trash restore PATH -s ${id}\n`)
    expect(stdout).toContain(`belay redo -s ${id}, then`)
  })

  it('labels the turn that holds the files of an undone conversation', async () => {
    const { belay, run } = await project([...turns('echo a > a'), 'Hi'])
    await run('first', '-y')
    await belay('undo', '--only', 'conversation')
    await run('second', '-c')
    expect((await belay('undo', '--to', '1')).stdout).toMatch(
      /^Undone: \[changes kept from an undone conversation\] \(and 1 later turn\)\n {2}deleted {3}a/,
    )
  })
})

describe('the trash', () => {
  it("restores a file or a folder from any of the folder's sessions, and purges", async () => {
    const { cwd, belay, run } = await project([...turns('mkdir d; echo a > d/a; echo b > d/b'), 'Hi'])
    const read = (path) => readFileSync(join(cwd, path), 'utf8')
    await run('go', '-y')
    await belay('undo')
    await run('a new session')
    const items = linesOf((await belay('trash', '--json')).stdout)
    expect(items).toMatchObject([{ path: 'd/a', why: 'undo' }, { path: 'd/b' }])

    expect((await belay('trash', 'restore', 'd')).stdout).toBe('Restored d/a\nRestored d/b\n')
    writeFileSync(join(cwd, 'd/a'), 'mine\n')
    expect((await belay('trash', 'restore', 'a', '-C', 'd')).stdout).toContain('now in the trash')
    await belay('trash', 'restore', '--id', items[1].id, '--to', 'copy')
    expect([read('d/a'), read('copy')]).toEqual(['a\n', 'b\n'])

    expect((await belay('trash', 'purge')).stdout).toMatch(/^Purged 3 items/)
    expect(codeOf(await belay('trash', 'restore', 'd', '--to', 'e', '--json'))).toEqual([1, 'trash-not-found'])
    expect(existsSync(join(cwd, 'e'))).toBe(false)
  })
})
