import { existsSync, mkdirSync, renameSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { NO_CHANGES, patchesIn, reversed } from '../../src/messages/index.ts'
import { SqliteStore } from '../../src/store/index.ts'
import { BIN, startCli } from '../support/cli.ts'
import { filesIn, project, turns } from '../support/project.ts'
import { bothWays } from '../support/recording.ts'
import { scratchDir } from '../support/scratch.ts'

const DIES_AT_FIRST_DELETION = `import { watch } from 'node:fs'
  watch('.', (_, name) => /^f\\d+$/.test(name) && process.kill(process.pid, 'SIGKILL'))
  await import(${JSON.stringify(BIN)})`

describe('undo after a mishap', () => {
  it('finds the session from a sub-folder, but not from a mistyped one', async () => {
    const { cwd, belay, run } = await project([...turns('echo a > a; echo a > sub/a'), 'Hi'], { 'sub/b': 'b' })
    await run('go', '-y')
    expect(await belay('undo', '-C', 'sbu')).toMatchObject({ code: 2, stderr: expect.stringContaining('not a folder') })
    expect(await belay('undo', 'a', '-C', 'sub')).toMatchObject({ code: 0, stderr: `Using the session of ${cwd}.\n` })
    expect([existsSync(join(cwd, 'a')), filesIn(join(cwd, 'sub'))]).toEqual([true, { b: 'b' }])
    expect((await run('more', '-c', '-C', 'sub')).stderr).toContain('is pending')
  })

  it('brings back a folder that the agent deleted, and follows one that was renamed', async () => {
    const { belay, run, open } = await project(turns('cd .. && rm -rf project', 'echo b > b'))
    const old = join(scratchDir({ 'project/a': 'a' }), 'project')
    const renamed = join(dirname(old), 'renamed')
    await run('go', '-y', '-C', old)
    const { id } = await open()
    expect((await belay('undo', '-s', id, '-C', dirname(old))).code).toBe(2)
    expect((await belay('undo', '-C', old)).code).toBe(0)
    expect(filesIn(old)).toEqual({ a: 'a' })

    mkdirSync(renamed)
    expect((await belay('log', '-s', id, '-C', renamed)).stderr).toContain('The session works in')
    renameSync(old, renamed)
    expect((await run('more', '-y', '-s', id, '-C', renamed)).stderr).toContain(`moved from ${old} to ${renamed}.`)
    await belay('undo', '-C', renamed)
    expect(filesIn(renamed)).toEqual({ a: 'a' })
  })

  bothWays('after kill -9', (way) => {
    it('lists the files of the turn, and the undo says whether they are sure', async () => {
      const { cwd, belay, start } = await project(turns('echo a > a; sleep 600'), {}, way)
      const { child, ended } = start('go', '-y')
      await expect.poll(() => filesIn(cwd)).toEqual({ a: 'a\n' })
      child.kill('SIGKILL')
      await ended
      expect((await belay('log')).stdout).toContain('\n  added     a\n')
      expect(await belay('undo')).toMatchObject(
        way.recording === 'log'
          ? { code: 0, stdout: expect.stringContaining('deleted   a\n') }
          : { code: 1, stderr: expect.stringMatching(/conflict {2}a.*crash/) },
      )
    })
  })

  it('finishes an undo that was killed when it is repeated, and takes back nothing more', async () => {
    const { cwd, dataDir, belay, run } = await project(turns('echo a > a', 'seq -f f%g 400 | xargs touch'))
    await run('first', '-y')
    await run('second', '-y', '-c')
    // The command kills itself, since on a busy machine the undo could finish before this process saw it begin.
    const dying = join(scratchDir({ 'dying.mjs': DIES_AT_FIRST_DELETION }), 'dying.mjs')
    const { child, ended } = startCli(['undo', '--data-dir', dataDir], { cwd, entry: dying })
    await ended
    expect(child.signalCode).toBe('SIGKILL')

    const finished = /^The last undo was interrupted, and has now been finished.*\nUndone: second\n {2}deleted {3}f1\b/
    expect((await belay('undo', '--dry-run')).stdout).toMatch(finished)
    expect(await belay('undo')).toMatchObject({ code: 0, stdout: expect.stringMatching(finished) })
    expect(filesIn(cwd)).toEqual({ a: 'a\n' })
    expect((await belay('undo')).stdout).toMatch(/^Undone: first/)
  })

  it('says how to finish or abandon an unfinished undo', async () => {
    const { dataDir, belay, run, open } = await project(turns('echo new > a'))
    const cwd = join(scratchDir({ 'project/a': 'old\n' }), 'project')
    await run('go', '-y', '-C', cwd)
    const session = await open()
    // This is what a crash in mid-undo leaves. With the folder away, it can be neither finished nor rolled back.
    const changes = patchesIn(await session.messages()).flatMap(({ changes }) => changes.map(reversed))
    const store = new SqliteStore(join(dataDir, 'sessions.db'))
    await store.update(session.id, (record) => ({
      record: { ...record, journal: { changes, overwritten: [], summary: NO_CHANGES } },
    }))
    await store.close()
    renameSync(cwd, `${cwd}-away`)

    const advice = new RegExp(`half done.*belay log -s ${session.id}.*belay undo --abandon`, 's')
    expect((await belay('sessions', '--all')).stdout).toMatch(advice)
    expect(await run('more', '-s', session.id)).toMatchObject({ code: 1, stderr: expect.stringMatching(advice) })
    expect((await belay('undo', '--abandon', '-C', cwd)).stdout).toMatch(
      /^Abandoned\..*\n {2}unknown {3}a\n.*could not be reached\. Side files named \.belay-\*/,
    )
    expect((await session.info()).unfinishedUndo).toBeUndefined()
  })
})
