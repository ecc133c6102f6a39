import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import Database from 'libsql'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { bothWays, COMPARED } from '../support/recording.ts'
import { agentWith } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { edit, obey, shell, startHeld, startProject, write } from './support.ts'

const LIBSQL = createRequire(import.meta.url).resolve('libsql')
const onLinux = test.runIf(process.platform === 'linux')

test('what a person writes during a compared command is doubtful, can be left out, and is otherwise in the trash', async () => {
  const { session, turn, byHand, read } = await startProject({ b: 'old\n' }, COMPARED)
  const first = await turn(write('declared', ''))
  const { finish } = await startHeld(session, 'true')
  byHand('b', 'old\nmine\n')
  byHand('NOTES.md', 'mine')
  await finish()

  const { messageId } = first
  expect(await session.previewRevert({ messageId })).toMatchObject({
    restored: ['NOTES.md', 'b', 'declared'],
    doubtful: ['NOTES.md', 'b'],
  })
  await session.revert({ messageId, keep: ['b'] })
  await turn()
  await session.restoreFromTrash((await session.trash()).find(({ path }) => path === 'NOTES.md').id)
  expect([read('b'), read('NOTES.md')]).toEqual(['old\nmine\n', 'mine'])
})

test('what a person writes during a compared command is in the trash, even if a later call has replaced it', async () => {
  const { session, turn, byHand, read } = await startProject({}, COMPARED)
  const { messageId, finish } = await startHeld(session, 'true')
  byHand('NOTES.md', 'mine')
  await finish()
  await turn(shell('rm NOTES.md'))
  await session.revert({ messageId })
  await turn()
  await session.restoreFromTrash((await session.trash())[0].id)
  expect(read('NOTES.md')).toBe('mine')
})

bothWays('two sessions in one folder', (way) => {
  test("a secret that one session's running command has moved stays out of the other's diff", async () => {
    const { runtime, session, worktree } = await startProject({ '.gitignore': '.env\n', '.env': 'KEY=hunter2\n' }, way)
    const { finish } = await startHeld(session, 'mv .env moved')
    const other = await runtime.createSession({ worktree })
    await (await other.prompt(JSON.stringify([[shell('rm moved')]]))).result
    await finish()
    expect(await other.diff()).toMatchObject([{ file: 'moved', private: true }])
    expect(JSON.stringify(await other.messages())).not.toContain('hunter2')
  })

  test("another runtime's edits and undos during a command are not that command's, even in the same file", async () => {
    const { session, worktree, dataDir, read } = await startProject({ a: '1\n2\n3\n' }, way)
    const elsewhere = await startRuntime(agentWith(obey, { tools: workspaceTools() }), { dataDir, ...way })
    const other = await elsewhere.createSession({ worktree })
    const prompt = async (call) => {
      const run = await other.prompt(JSON.stringify([[call]]))
      await run.result
      return run
    }
    const earlier = await prompt(write('undone', ''))
    const { messageId, finish } = await startHeld(session, 'sed -i s/1/one/ a')
    await other.revert({ messageId: earlier.messageId })
    await prompt(edit('a', '3', 'three'))
    await finish()
    expect((await session.revert({ messageId })).report).toMatchObject({ restored: [], merged: ['a'], complete: true })
    expect([read('a'), existsSync(join(worktree, 'undone'))]).toEqual(['1\n2\nthree\n', false])
  })
})

describe('two sessions that compare one folder', () => {
  test.each([
    ['the first to end', 0],
    ['the last to end', 1],
  ])('whose commands run at once: an undo of %s leaves the other its files', async (_, undone) => {
    const { runtime, session, worktree, tree } = await startProject({}, COMPARED)
    const sessions = [session, await runtime.createSession({ worktree })]
    const gate = join(scratchDir(), 'gate')
    // Each writes only once both have begun.
    const commands = await Promise.all(
      ['a', 'b'].map((name, at) =>
        startHeld(
          sessions[at],
          `touch ${gate}${at}; until [ -e ${gate}${1 - at} ]; do sleep 0.01; done; echo x > ${name}.txt`,
        ),
      ),
    )
    for (const { finish } of commands) await finish()
    const { report } = await sessions[undone].revert({ messageId: commands[undone].messageId })
    expect([Object.keys(tree()), report.complete]).toEqual([[undone ? 'a.txt' : 'b.txt'], true])
    expect(report.notes.join()).toContain(`ran at the same time: ${undone ? 'a.txt' : 'b.txt'}.`)
  })

  test('a file that one command reads by name and the other changes by a glob is not given to the reader', async () => {
    const { runtime, session, worktree } = await startProject({ 'a.txt': 'x' }, COMPARED)
    const reader = await startHeld(await runtime.createSession({ worktree }), 'cat a.txt > /dev/null')
    const writer = await startHeld(session, 'sed -i s/x/y/ *.txt')
    await writer.finish()
    await reader.finish()
    expect((await session.previewRevert({ messageId: writer.messageId })).stays).toMatchObject([{ path: 'a.txt' }])
  })

  test('a regular expression in one command does not name the files of another', async () => {
    const { runtime, session, worktree } = await startProject({ gen: 'echo x > out', b: 'b' }, COMPARED)
    const other = await startHeld(await runtime.createSession({ worktree }), "sed -i 's/.*/y/' b")
    const writer = await startHeld(session, 'sh gen')
    await writer.finish()
    await other.finish()
    expect((await session.previewRevert({ messageId: writer.messageId })).stays).toMatchObject([{ path: 'out' }])
  })

  test('a repository is not given to a git command that began after it had changed', async () => {
    const { runtime, session, worktree, tree } = await startProject({}, COMPARED)
    const first = await startHeld(session, 'g=it; g$g init -q inner')
    const second = await startHeld(await runtime.createSession({ worktree }), 'git --version > /dev/null')
    await first.finish()
    await second.finish()
    await session.revert({ messageId: first.messageId })
    expect(tree()).toEqual({})
  })

  test('a file that neither command names stays, and is named', async () => {
    const { runtime, session, worktree, tree } = await startProject({ gen: 'echo x > out' }, COMPARED)
    const other = await runtime.createSession({ worktree })
    const long = await startHeld(session, 'true')
    const short = await startHeld(other, 'sh gen')
    await short.finish()
    await long.finish()
    const { report } = await session.revert({ messageId: long.messageId })
    expect([report.stays, 'out' in tree()]).toMatchObject([[{ path: 'out', reason: 'other-session' }], true])
    await other.revert({ paths: ['out'] })
    expect('out' in tree()).toBe(false)
  })
})

bothWays('background commands', (way) => {
  const watcher = (pidFile) =>
    shell(`echo $$ > ${pidFile}; while :; do echo built > out; sleep 0.02; done`, { background: true, parallel: true })
  const untilWritten = shell('until [ -s out ]; do sleep 0.01; done', { parallel: true })

  test.each(['this runtime', 'another runtime'])('of an undone turn are ended first, from %s', async (from) => {
    const pids = scratchDir()
    const { session, turn, tree, dataDir, sh } = await startProject({}, way)
    await turn(shell(`echo $$ > ${pids}/earlier; exec sleep 600`, { background: true }))
    const { messageId } = await turn([untilWritten, watcher(`${pids}/own`)])
    const [earlier, own] = sh(`cat ${pids}/earlier ${pids}/own`).split('\n')
    const handle =
      from === 'this runtime' ? session : await (await startRuntime(agentWith([]), { dataDir })).openSession(session.id)

    await expect(handle.revert({ messageId, expect: 'bad' })).rejects.toMatchObject({ code: 'preview-stale' })
    expect(isRunning(own)).toBe(true)
    const { report } = await handle.revert({ messageId, onConflict: 'overwrite' })
    expect([isRunning(earlier), isRunning(own), tree()]).toEqual([true, false, {}])
    expect([report.effects[0].message, report.notes.at(-1)]).toEqual([
      expect.stringContaining('is ended'),
      expect.stringContaining(
        way === COMPARED ? 'in the background' : 'Not watched while commands ran: temporary folders',
      ),
    ])
  })

  /** A turn that changes `a`, and leaves a server running that runs `farewell` when it is ended. */
  async function withServer(farewell) {
    const ready = `${scratchDir()}/ready`
    const project = await startProject({ a: 'a\n' }, way)
    const { messageId } = await project.turn(
      shell(`trap '${farewell}; exit' TERM; : > ${ready}; sleep 600 & wait`, { background: true }),
      shell(`until [ -e ${ready} ]; do sleep 0.01; done; echo agent > a`),
    )
    return { ...project, messageId }
  }

  test('that were ended are named by an undo that then has to refuse', async () => {
    const { session, messageId, read } = await withServer('echo bye > a')
    await expect(session.revert({ messageId })).rejects.toMatchObject({
      code: 'revert-conflict',
      files: ['a'],
      message: expect.stringMatching(/The background command "trap .*" has been ended all the same\.$/),
      endedNote: expect.stringMatching(/^The background command "trap /),
    })
    expect(read('a')).toBe('bye\n')
  })

  test('that cannot be ended are named, and nothing is undone until they are gone', async () => {
    const pidFile = `${scratchDir()}/pid`
    const { session, turn, read } = await startProject({ a: 'a\n' }, way)
    const { messageId } = await turn(
      shell(`setsid sleep 600 & echo $! > ${pidFile}; wait`, { background: true }),
      shell(`until [ -s ${pidFile} ]; do sleep 0.01; done; echo agent > a`),
    )
    const pid = Number(readFileSync(pidFile, 'utf8'))
    // Signals to another user's process are refused like this.
    const kill = process.kill.bind(process)
    const refusing = vi.spyOn(process, 'kill').mockImplementation((target, signal) => {
      if (Math.abs(target) === pid) throw Object.assign(new Error('kill EPERM'), { code: 'EPERM' })
      return kill(target, signal)
    })
    const refusal = await session.revert({ messageId }).catch((error) => error)
    refusing.mockRestore()
    expect(refusal).toMatchObject({ code: 'command-survived', message: expect.stringContaining(`sleep (${pid})`) })
    expect(read('a')).toBe('agent\n')
    kill(pid, 'SIGKILL')
    await session.revert({ messageId })
    expect(read('a')).toBe('a\n')
  })

  // A comparison does not see what is written between calls.
  if (way === COMPARED) return

  test('leave in the report what they write as they are ended', async () => {
    const { session, messageId, read } = await withServer('echo bye > state')
    const { report } = await session.revert({ messageId, expect: (await session.previewRevert({ messageId })).token })
    expect([read('a'), read('state')]).toEqual(['a\n', 'bye\n'])
    expect(report).toMatchObject({
      complete: false,
      stays: [{ path: 'state', reason: 'background' }],
      effects: [{ kind: 'background-command' }],
    })
  })
})

describe('files that are open', () => {
  const sql = (statements) =>
    shell(
      `${process.execPath} -e "const db = new (require('${LIBSQL}'))('app.db'); db.exec('${statements}'); db.close()"`,
    )
  const tablesOf = (db) =>
    db
      .prepare('select name from sqlite_master')
      .all()
      .map(({ name }) => name)

  /** Runs a script in another process, until the returned function ends that. */
  async function keepOpen(cwd, script) {
    const child = spawn(
      process.execPath,
      ['-e', `${script}; console.log(); process.stdin.resume().on('end', () => globalThis.db?.close())`],
      { cwd },
    )
    onTestFinished(() => void child.kill('SIGKILL'))
    await once(child.stdout, 'data')
    return {
      pid: child.pid,
      close: () => once(child.stdin.end() && child, 'close'),
      crash: () => once(child.kill('SIGKILL') && child, 'close'),
    }
  }
  const openDatabase = (cwd, statements) =>
    keepOpen(
      cwd,
      `globalThis.db = new (require('${LIBSQL}'))('app.db'); db.exec('pragma journal_mode = wal; ${statements}')`,
    )

  onLinux('for writing are a conflict that names the process, and for reading are none', async () => {
    const { session, turn, worktree } = await startProject({ log: '', read: '' })
    const { messageId } = await turn(shell('echo x | tee log read'))
    const { pid } = await keepOpen(worktree, `fs.openSync('log', 'a'); fs.openSync('read', 'r')`)
    await expect(session.revert({ messageId })).rejects.toMatchObject({
      files: ['log'],
      message: expect.stringContaining(`(pid ${pid})`),
    })
  })

  onLinux('a database is never replaced under its process, and afterwards only as a whole', async () => {
    const { session, turn, worktree, tree } = await startProject()
    const app = await openDatabase(worktree, 'create table users (id); insert into users values (1)')
    const { messageId } = await turn(sql('create table migrated (id)'), write('b', ''))
    const { report } = await session.revert({ messageId, onConflict: 'overwrite' })
    expect([report.restored, report.stays[0].message]).toEqual([['b'], expect.stringContaining(`(pid ${app.pid})`)])

    await app.crash()
    await (await openDatabase(worktree, 'insert into users values (2)')).close()
    expect((await session.previewRevert({ messageId })).conflictDetails[0].reason).toBe('database')
    const before = tree()
    await session.revert({ messageId, onConflict: 'skip' })
    expect(tree()).toEqual(before)
    await session.revert({ messageId, onConflict: 'overwrite' })
    const db = new Database(join(worktree, 'app.db'))
    expect([tablesOf(db), db.prepare('select id from users').all()]).toEqual([['users'], [{ id: 1 }]])
    db.close()
  })

  test('a database that is too large to store does not get its old log back', async () => {
    const fileSystem = new LocalFileSystemRuntime({ root: scratchDir(), limits: { maxFileBytes: 100_000 } })
    const { session, turn, worktree, tree } = await startProject({}, { fileSystem })
    await turn(sql('create table big as select zeroblob(200000)'))
    await (await openDatabase(worktree, 'create table users (id)')).crash()
    const { messageId } = await turn(sql('create table migrated (id); pragma wal_checkpoint(truncate)'))
    const before = tree()
    const { report } = await session.revert({ messageId, onConflict: 'overwrite' })
    expect([tree(), report.stays.map(({ path }) => path)]).toEqual([
      before,
      expect.arrayContaining(['app.db', 'app.db-wal']),
    ])
  })

  test('a database comes back from the trash with its log, and a file that only has such a name is by itself', async () => {
    const { session, turn, worktree, tree } = await startProject()
    const { messageId } = await turn(sql('create table users (id)'), shell('echo x | tee dev dev-journal'))
    await (await openDatabase(worktree, 'create table later (id)')).crash()
    await session.revert({ messageId, keep: ['dev'], onConflict: 'overwrite' })
    expect(Object.keys(tree())).toEqual(['dev'])
    await session.restoreFromTrash((await session.trash()).find(({ path }) => path === 'app.db').id, { to: 'old.db' })
    const db = new Database(join(worktree, 'old.db'))
    expect(tablesOf(db)).toEqual(['users', 'later'])
    db.close()
  })

  test('a database does not get its old log back after a checkpoint that left the log as it was', async () => {
    const database = `SQLite format 3\0${'x'.repeat(100)}`
    const { session, turn, byHand, read } = await startProject({ 'app.db': database, 'app.db-wal': 'old' })
    const { messageId } = await turn(shell('echo new > app.db-wal'))
    byHand('app.db', `${database} with the log's pages`)
    await expect(session.revert({ messageId })).rejects.toMatchObject({ files: ['app.db', 'app.db-wal'] })
    const { report } = await session.revert({ messageId, onConflict: 'overwrite' })
    expect([report.merged, read('app.db'), read('app.db-wal')]).toEqual([[], database, 'old'])
  })

  test('a database does not go back under a log that someone else has begun since', async () => {
    const { session, turn, worktree } = await startProject()
    await turn(sql('pragma journal_mode = wal; create table users (id)'))
    const { messageId } = await turn(sql('create table migrated (id)'))
    await (await openDatabase(worktree, 'insert into users values (1)')).crash()
    await expect(session.revert({ messageId })).rejects.toMatchObject({
      files: expect.arrayContaining(['app.db', 'app.db-wal']),
    })
  })
})
