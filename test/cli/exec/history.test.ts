import { execFileSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags, runCli, shellCalls, startCli } from '../../support/cli.ts'
import { startMock } from '../../support/mock/index.ts'
import { linesOf } from '../../support/project.ts'
import { place, RECORDINGS, treeOf } from './support.ts'

/** The worktree is a sub-folder of a repository, since the rest of that is recorded even in a temporary folder. */
function nested(recording) {
  const { cwd: root, env } = place(recording, { 'app/a': 'a\n' })
  execFileSync('git', ['init', '-q'], { cwd: root, env })
  const belay = (...args) => runCli(args, { cwd: join(root, 'app'), env })
  return { root, belay, exec: (script) => belay('exec', '--', 'sh', '-c', script) }
}

describe.each(RECORDINGS)('changes outside the folder, recording by %s', (recording) => {
  it('finishes the pending undo with --outside, and goes further only after that', async () => {
    const { root, belay, exec } = nested(recording)
    await exec('echo good > good; belay mark second; echo x >> a; echo o > ../o')
    const changed = treeOf(root)
    expect((await belay('undo', '--dry-run')).stdout).toContain('To take back what is outside too: add --outside\n')
    expect((await belay('undo')).stdout).toContain('To take back what is outside too: belay undo --outside\n')
    const { token } = JSON.parse((await belay('undo', '--outside', '--dry-run', '--json')).stdout)
    expect((await belay('undo', '--outside', '--expect', token)).stdout).toMatch(
      /^Undone: second\n {2}deleted +\S*\/o\b/,
    )
    expect(treeOf(root)).toEqual({ 'app/a': 'a\n', 'app/good': 'good\n' })
    await belay('undo', '--outside')
    expect(treeOf(root)).toEqual({ 'app/a': 'a\n' })
    await belay('redo')
    expect(treeOf(root)).toEqual(changed)
  })

  it('lists them in the log and the diff, without their content', async () => {
    const { root, belay, exec } = nested(recording)
    await exec('echo sec""ret > ../o')
    const path = join(root, 'o')
    const row = `  added     ${path}`
    expect((await belay('log')).stdout).toContain(`${row}\n`)
    expect(linesOf((await belay('log', '--json')).stdout)[0].outside).toEqual([
      { path, status: 'added', undone: false },
    ])
    for (const flags of [[], ['--all']]) {
      const { stdout, stderr } = await belay('diff', ...flags)
      expect(stderr).toContain(`Changed outside the folder, and left out of the diff:\n${row}\n`)
      expect(stdout + stderr).not.toContain('secret')
    }
    await belay('undo')
    expect((await belay('log')).stdout).toContain(`(conversation undone)\n${row}\n`)
    await belay('undo', '--outside')
    expect((await belay('log')).stdout).toContain(`(undone)\n${row} (undone)\n`)
    expect((await belay('diff', '--all')).stderr).toBe('The session has changed no files.\n')
  })

  it('passes over a run that changed nothing', async () => {
    const { root, belay, exec } = nested(recording)
    await exec('touch old')
    const [{ id }] = linesOf((await belay('sessions', '--json')).stdout)
    await exec('rm a')
    await exec('git status')
    await belay('exec', '-s', id, '--', 'true')
    expect((await belay('log')).stdout).toContain('deleted   a\n')
    expect((await belay('diff')).stdout).toContain('-a\n')
    await belay('undo')
    expect(treeOf(root)).toEqual({ 'app/a': 'a\n', 'app/old': '' })
    await exec('true')
    await belay('redo')
    expect(treeOf(root)).toEqual({ 'app/old': '' })
  })
})

describe('belay undo --outside', () => {
  it('leaves what the pending undo kept or skipped, and the conversation if that stayed', async () => {
    const { root, belay, exec } = nested('compare')
    await exec('echo x > a; touch kept gone ../o')
    writeFileSync(join(root, 'app/a'), 'mine\n')
    const [{ id }] = linesOf((await belay('sessions', '--json')).stdout)
    const first = await belay('undo', '-s', id, '--only', 'files', '--keep', 'kept', '--on-conflict', 'skip')
    expect(first.stdout).toContain(`belay undo --outside -s ${id}\n`)
    expect((await belay('undo', '--outside', '-s', id)).code).toBe(0)
    expect(treeOf(root)).toEqual({ 'app/a': 'mine\n', 'app/kept': '' })
    expect(linesOf((await belay('log', '--json')).stdout)).toMatchObject([{ conversationUndone: false }])
  })
})

describe('beside running programs', () => {
  it('refuses to choose between two, unless the command runs under one', async () => {
    const { cwd, belay, shell } = place(RECORDINGS[0])
    const [one, two] = [await shell(), await shell()]
    const ids = [...(await one.run('echo $BELAY_EXEC_SESSION')), ...(await two.run('echo $BELAY_EXEC_SESSION'))]
    await one.run('touch one; belay mark next')
    for (const command of ['stop', 'undo', 'redo', 'diff', 'log']) {
      const { code, stderr } = await belay(command)
      expect(code).toBe(1)
      expect(stderr).toContain(`Several programs run in ${cwd}. Name one with -s ID:\n`)
      for (const id of ids) expect(stderr).toContain(`  -s ${id}  sh\n`)
    }
    expect((await belay('trash')).code).toBe(0)
    await one.run('belay undo')
    expect(treeOf(cwd)).toEqual({})
    expect((await belay('stop', '-s', ids[0])).stdout).toBe(`Stopped ${ids[0]}.\n`)
    expect((await belay('stop')).stdout).toBe(`Stopped ${ids[1]}.\n`)
  })

  it("still chooses a later session of Belay's own agent", async () => {
    const { cwd, env, belay, shell } = place(RECORDINGS[0])
    await shell()
    await shell()
    const mock = await startMock('openai-compatible', [shellCalls('touch own; sleep 600')])
    const run = startCli(['run', 'work', '-y', ...modelFlags(mock)], { cwd, env })
    await expect.poll(() => existsSync(join(cwd, 'own')), { timeout: 60_000 }).toBe(true)
    expect((await belay('stop', '--mode', 'force')).code).toBe(0)
    await run.ended
    expect((await belay('undo')).stdout).toMatch(/^Undone: work\n/)
    expect(treeOf(cwd)).toEqual({})
  })

  it('says that the next change makes an undo final, and then points to the trash', async () => {
    const { belay, shell } = place('compare')
    const program = await shell()
    expect(await belay('redo')).toEqual({ code: 0, stdout: 'There is nothing to redo.\n', stderr: '' })
    await program.run('echo a > a')
    expect((await belay('undo')).stdout).toContain('Its next change in the folder makes this undo final')
    await program.run('echo line >> log')
    expect(await belay('redo')).toEqual({
      code: 0,
      stdout: 'There is nothing to redo.\n',
      stderr: 'What earlier undos and redos replaced is in the trash: belay trash\n',
    })
    await belay('stop')
    expect((await belay('undo')).stdout).not.toContain('still running')
  })

  it('reports a store that cannot be written in plain lines', async () => {
    const { belay } = place('compare')
    const script = 'cd "$BELAY_DATA_DIR" && rm -r snapshots && touch snapshots && touch "$OLDPWD/a"'
    const { code, stderr } = await belay('exec', '--', 'sh', '-c', script)
    expect(code).toBe(0)
    expect(stderr).toMatch(/^belay: Recording the program's .*failed: /)
    expect(stderr).not.toMatch(/BelayWarning|trace-warnings/)
  })
})
