import { existsSync, readdirSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import Libsql from 'libsql'
import { describe, expect, onTestFinished, test } from 'vitest'
import { PostgresDatabase } from '../../src/cli/backup/postgres.ts'
import { restoreBackup } from '../../src/cli/backup/restore.ts'
import { SqliteDatabase } from '../../src/cli/backup/sqlite.ts'
import { takeBackup } from '../../src/cli/backup/take.ts'
import { MemoryStore, SqliteStore } from '../../src/exports/session.ts'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { newRecord } from '../../src/record/index.ts'
import { picture, shell } from '../snapshot/support.ts'
import { runCli, startCli } from '../support/cli.ts'
import { emptySchema, hasPostgres, openStore, query, startPostgres } from '../support/postgres.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { book, startDesk } from '../undo/effects/support.ts'
import { commandAgent, idsOf, textIn, turn, undoLast } from './support.ts'

const sqliteIn = (root) => new SqliteDatabase(join(root, 'sessions.db'))
const restore = (root, folder) => restoreBackup(root, sqliteIn(root), folder)
const open = (dataDir, options) => startRuntime(commandAgent(), { dataDir, ...options })

async function backUp(root, database = sqliteIn(root)) {
  const folder = scratchDir()
  await takeBackup(root, database, folder)
  return folder
}

async function restoredElsewhere(folder) {
  const root = scratchDir()
  const report = await restore(root, folder)
  return { report, runtime: await open(root) }
}

async function project(options = () => ({})) {
  const [root, worktree] = [scratchDir(), scratchDir({ a: 'first\n' })]
  const runtime = await open(root, options(root))
  return { root, worktree, runtime, session: await runtime.createSession({ id: 's', worktree }) }
}

describe('a backup', () => {
  test('keeps what is deleted and pruned between its copy of the database and of the snapshots', async () => {
    const { root, worktree, runtime, session } = await project()
    await turn(session, 'echo second > a')
    await turn(session, 'echo third > a')
    await undoLast(session)
    const database = sqliteIn(root)
    const copyTo = database.copyTo.bind(database)
    database.copyTo = (file) => copyTo(file).finally(() => runtime.deleteSession('s'))
    const folder = await backUp(root, database)
    expect((await runtime.gc()).after).toBeLessThan(1_000)
    expect(readdirSync(join(root, '.processes'))).toEqual([expect.stringMatching(/runtime$/)])

    const restored = (await restoredElsewhere(folder)).runtime
    await restored.gc()
    const again = await restored.openSession('s')
    await again.restoreFromTrash((await again.trash())[0].id, { to: 'b' })
    await again.unrevert()
    expect([textIn(worktree, 'a'), textIn(worktree, 'b')]).toEqual(['third\n', 'third\n'])
    await again.revert({ messageId: (await again.messages())[0].id })
    expect(textIn(worktree, 'a')).toBe('first\n')
  })

  test('that is killed says that it is incomplete, is refused, and leaves nothing in the way', async () => {
    const { root, runtime } = await project()
    await runtime.close()
    const lock = new Libsql(join(root, 'sessions.db'))
    lock.exec('pragma locking_mode = exclusive; begin exclusive')
    const folder = join(scratchDir(), 'backup')
    const { child, ended } = startCli(['backup', folder, '--data-dir', root])
    await expect.poll(() => existsSync(join(folder, 'INCOMPLETE'))).toBe(true)
    child.kill('SIGKILL')
    await ended
    lock.close()
    await expect(restore(root, folder)).rejects.toMatchObject({ code: 'backup-incomplete' })
    expect(await restore(root, await backUp(root))).toMatchObject({ sessions: 1 })
  })

  test('goes only into an empty folder outside the snapshots, and needs a database', async () => {
    const { root } = await project()
    const [full, empty] = [scratchDir({ mine: 'mine' }), scratchDir()]
    await expect(takeBackup(root, sqliteIn(root), full)).rejects.toThrow('is not empty')
    await expect(takeBackup(root, sqliteIn(root), join(root, 'snapshots/b'))).rejects.toThrow('among the snapshots')
    await expect(takeBackup(root, sqliteIn(full), empty)).rejects.toThrow('There is no')
    expect([readdirSync(full), readdirSync(empty)]).toEqual([['mine'], []])
  })

  test('is refused as a data folder, and so stays fit to restore', async () => {
    const folder = await backUp((await project()).root)
    const before = picture(folder)
    for (const use of [() => open(folder), () => restore(folder, folder), () => backUp(folder)])
      await expect(use()).rejects.toMatchObject({ code: 'data-folder-is-backup' })
    expect((await runCli(['sessions', '--all', '--data-dir', folder])).stderr).toMatch('restore it into a new folder')
    expect(picture(folder)).toEqual(before)
    expect((await restoredElsewhere(folder)).report.sessions).toBe(1)
    expect(await idsOf(await open(scratchDir({ 'backup.json': '{"mine":true}' })))).toEqual([])
  })

  test('names a damaged database, and a file that was given as its folder', async () => {
    const root = scratchDir({ 'sessions.db': 'text'.repeat(999), file: 'mine' })
    await expect(backUp(root)).rejects.toThrow('sessions.db is damaged')
    await expect(takeBackup(root, sqliteIn(root), join(root, 'file'))).rejects.toThrow('is not a folder')
  })

  test('covers a database outside the data folder', async () => {
    const [root, folder, file] = [scratchDir(), scratchDir(), join(scratchDir(), "app's.db")]
    const add = async (id) => {
      const store = new SqliteStore(file)
      await store.create(newRecord({ id })).finally(() => store.close())
    }
    await add('kept')
    expect(await runCli(['backup', folder, '--data-dir', root, '--sqlite', file])).toMatchObject({ code: 0 })
    await add('later')
    expect((await runCli(['restore', folder, '--data-dir', root, '--sqlite', file])).stdout).toMatch(
      'Restored 1 session,',
    )
    await add('later')
  })
})

describe('a restore', () => {
  const edit = (change) => (folder) => {
    const manifest = JSON.parse(textIn(folder, 'backup.json'))
    writeFileSync(join(folder, 'backup.json'), JSON.stringify({ ...manifest, ...change(manifest) }))
  }

  test('refuses a backup that is damaged or newer, and changes nothing', async () => {
    const { root, runtime, session } = await project()
    await turn(session, 'echo second > a')
    const whole = await backUp(root)
    await runtime.close()
    const before = picture(root)
    for (const [code, damage] of [
      ['backup-incomplete', (folder) => shell(folder, 'rm backup.json')],
      ['backup-incomplete', (folder) => shell(folder, 'echo { > backup.json')],
      ['backup-incomplete', (folder) => shell(folder, 'rm -r snapshots/*/objects')],
      ['backup-incomplete', (folder) => shell(folder, 'echo x >> sessions.db')],
      ['backup-incomplete', edit(({ folders }) => ({ folders: [...folders, 'snapshots/../other'] }))],
      ['store-newer', edit(() => ({ format: 2 }))],
      ['store-newer', edit(() => ({ snapshotFormat: 3 }))],
      ['store-newer', edit(({ database }) => ({ database: { ...database, format: 3 } }))],
    ]) {
      const folder = scratchDir()
      shell(whole, `cp -R . "${folder}"`)
      damage(folder)
      await expect(restore(root, folder)).rejects.toMatchObject({ code })
      expect(picture(root)).toEqual(before)
    }
  })

  test('tells a wrong path from a bad backup', async () => {
    const { root } = await project()
    const backups = scratchDir({ 'monday.tgz': '' })
    await takeBackup(root, sqliteIn(root), join(backups, 'monday'))
    for (const [name, advice] of [
      ['mnoday', 'Check the path'],
      ['monday.tgz', 'unpack it'],
      ['', 'those in it: monday.'],
    ]) {
      const refusal = { code: 'restore-refused', message: expect.stringContaining(advice) }
      await expect(restore(scratchDir(), join(backups, name))).rejects.toMatchObject(refusal)
    }
    const failure = { code: 'restore-failed', message: expect.stringContaining('check --data-dir') }
    await expect(restore(join(backups, 'monday.tgz'), join(backups, 'monday'))).rejects.toMatchObject(failure)
  })

  test('refuses while the snapshots alone, or the database alone, are in use', async () => {
    const { root, runtime } = await project()
    const folder = await backUp(root)
    await runtime.close()
    const other = await open(root, { store: new MemoryStore() })
    await expect(restore(root, folder)).rejects.toMatchObject({ code: 'data-folder-busy' })
    await other.close()
    const store = new SqliteStore(join(root, 'sessions.db'))
    await store.list()
    await expect(restore(root, folder)).rejects.toMatchObject({ code: 'data-folder-busy' })
    await store.close()
    await restore(root, folder)
  })

  test('keeps runtimes out while it runs, and after it was cut off', async () => {
    const folder = await backUp((await project()).root)
    const root = scratchDir()
    const database = sqliteIn(root)
    const [load, cutOff] = [database.load.bind(database), scratchDir()]
    database.load = async () => {
      await expect(open(root)).rejects.toMatchObject({ code: 'data-folder-busy' })
      const loaded = await load()
      const close = loaded.store.close.bind(loaded.store)
      loaded.store.close = () => close().then(() => shell(root, `cp -R . "${cutOff}"; rm -r "${cutOff}/.processes"`))
      return loaded
    }
    await restoreBackup(root, database, folder)
    await expect(open(cutOff)).rejects.toMatchObject({ code: 'restore-unfinished' })
    await restore(cutOff, folder)
    expect(await idsOf(await open(cutOff))).toEqual(['s'])
  })

  test.each([
    ['a stale log', '', ['later', 's']],
    ['a stale log and no database', 'rm sessions.db'],
    ['a damaged database', 'seq 9999 > sessions.db; rm sessions.db-wal'],
  ])('works over %s, and sets that aside', async (_, damage, idsAside) => {
    const { root, runtime } = await project()
    const folder = await backUp(root)
    await runtime.createSession({ id: 'later' })
    const crashed = scratchDir()
    shell(root, `cp sessions.db* "${crashed}"; cd "${crashed}"; ${damage}`)
    const { setAside } = await restore(crashed, folder)
    expect(await idsOf(await open(crashed))).toEqual(['s'])
    expect(setAside).toHaveLength(1)
    if (idsAside) expect(await idsOf(await open(setAside[0]))).toEqual(idsAside)
  })

  test('keeps the snapshots on the disk that a link leads to', async () => {
    const { root, worktree, runtime, session } = await project()
    await turn(session, 'echo second > a')
    const folder = await backUp(root)
    await runtime.close()
    const disk = scratchDir()
    shell(root, `mv snapshots "${disk}/belay"; ln -s "${disk}/belay" snapshots`)

    const { setAside } = await restore(root, folder)
    expect(readlinkSync(join(root, 'snapshots'))).toBe(join(disk, 'belay'))
    expect(setAside.map((path) => dirname(path))).toEqual([root, disk])
    await undoLast(await (await open(root)).openSession('s'))
    expect(textIn(worktree, 'a')).toBe('first\n')
  })

  test.each(['', 'rm sessions.db; touch sessions.db-wal'])(
    'works through a link to the data folder: %s',
    async (damage) => {
      const { root, runtime, session } = await project()
      await turn(session, 'echo second > a')
      const folder = await backUp(root)
      await runtime.close()
      const link = join(scratchDir(), 'data')
      symlinkSync(root, link)
      shell(root, damage)
      expect((await restore(link, folder)).setAside).toHaveLength(1)
      expect(await idsOf(await open(link))).toEqual(['s'])
    },
  )

  test.each(['auto', 'compare'])('of a running turn kills nothing and claims no later file: %s', async (recording) => {
    const { root, worktree, session } = await project(() => ({ recording }))
    const pidFile = join(scratchDir(), 'pid')
    await session.prompt(`echo second > a; echo $$ > ${pidFile}.new; mv ${pidFile}.new ${pidFile}; sleep 600`)
    await session.prompt('touch queued', { whenBusy: 'queue' })
    await expect.poll(() => existsSync(pidFile)).toBe(true)
    const folder = await backUp(root)
    writeFileSync(join(worktree, 'mine'), 'mine')

    const { report, runtime } = await restoredElsewhere(folder)
    expect(report).toMatchObject({ running: ['s'], undoing: [] })
    const again = await runtime.openSession('s')
    expect(await again.state()).toMatchObject({ status: { type: 'idle' }, waiting: [{ state: 'unsent' }] })
    expect((await again.messages())[0].outcome).toMatchObject({ status: 'aborted' })
    const undone = JSON.stringify(await undoLast(again))
    expect([undone.includes('restored from a backup'), undone.includes('mine')]).toEqual([true, false])
    expect(picture(worktree)).toEqual({ a: expect.stringContaining('second'), mine: expect.any(String) })
    expect(isRunning(textIn(pidFile, '').trim())).toBe(true)
  })

  test('of a turn that waits for an answer cancels it, and says so', async () => {
    const root = scratchDir()
    const runtime = await startRuntime(commandAgent().with({ permissions: { durable: true } }), { dataDir: root })
    const session = await runtime.createSession({ id: 's', worktree: scratchDir() })
    await (await session.prompt('touch a')).result

    const { report, runtime: restored } = await restoredElsewhere(await backUp(root))
    expect(report).toMatchObject({ running: [], waiting: ['s'] })
    expect(await (await restored.openSession('s')).pendingPermissions()).toEqual([])
  })

  test('of a program under belay exec closes its turn, and leaves it running', async () => {
    const [root, worktree] = [scratchDir(), scratchDir({ a: 'first\n' })]
    const script = 'echo second > a; echo ready; exec sleep 600'
    const program = startCli(['exec', '--', 'sh', '-c', script], { cwd: worktree, env: { BELAY_DATA_DIR: root } })
    await program.printed('ready')
    const live = await open(root)
    const [id] = await idsOf(live)
    await (await live.openSession(id)).messages()
    const folder = await backUp(root)
    writeFileSync(join(worktree, 'mine'), 'mine')

    const { report, runtime } = await restoredElsewhere(folder)
    const again = await runtime.openSession(id)
    expect([report.running, (await again.info()).program]).toEqual([[id], undefined])
    expect((await again.messages())[0].outcome).toMatchObject({ status: 'aborted' })
    await undoLast(again)
    expect([textIn(worktree, 'a'), textIn(worktree, 'mine'), program.child.exitCode]).toEqual(['first\n', 'mine', null])
  })

  test('of an undo that was being applied does not apply it again', async () => {
    let folder
    class BackedUp extends LocalFileSystemRuntime {
      async runUndo(target, operation, ...args) {
        if (operation === 'applyFiles') folder ??= await backUp(this.root)
        return super.runUndo(target, operation, ...args)
      }
    }
    const { worktree, session } = await project((root) => {
      const fileSystem = new BackedUp({ root })
      onTestFinished(() => fileSystem.close())
      return { fileSystem }
    })
    await turn(session, 'echo second > a')
    await undoLast(session)
    await session.unrevert()
    const { report, runtime } = await restoredElsewhere(folder)
    expect(report.undoing).toEqual(['s'])
    const again = await runtime.openSession('s')
    expect([(await again.state()).info.revert, textIn(worktree, 'a')]).toEqual([undefined, 'second\n'])
    await undoLast(again)
    expect(textIn(worktree, 'a')).toBe('first\n')
  })

  test('of an undo that was running a compensation names its session, which waits for a decision', async () => {
    const desk = await startDesk()
    const { messageId } = await desk.turn(book('room'))
    let folder
    desk.world.before = async () => (folder = await backUp(desk.dataDir))
    await desk.session.revert({ messageId })
    const { report, runtime } = await restoredElsewhere(folder)
    expect(report).toMatchObject({ compensating: ['s'], undoing: [] })
    expect((await (await runtime.openSession('s')).info()).unfinishedUndo.call.name).toBe('book')
  })

  test.skipIf(!hasPostgres)('of a Postgres schema takes only its tables, and only into an empty one', async () => {
    const postgres = await startPostgres()
    onTestFinished(() => postgres.close())
    const [root, url, other] = [scratchDir(), await emptySchema(postgres.url), await emptySchema(postgres.url)]
    await openStore(url).create(newRecord({ id: 's' }))
    await openStore(other).create(newRecord({ id: 'other' }))
    const folder = await backUp(root, new PostgresDatabase(url, root))
    const into = (url) => restoreBackup(root, new PostgresDatabase(url, root), folder)
    await expect(restore(root, folder)).rejects.toThrow('is a backup of Postgres')
    await expect(into(url)).rejects.toThrow("has Belay's tables already")
    await query(postgres.url, 'create database fresh')
    const fresh = url.replace('/postgres?', '/fresh?')
    await expect(into(fresh)).rejects.toThrow('Create that schema')
    await query(fresh, `create schema ${/test_\w+/.exec(url)}`)
    expect(await into(fresh)).toMatchObject({ sessions: 1 })
    expect(await openStore(fresh).get('s')).toBeDefined()
  })
})
