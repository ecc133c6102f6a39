import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, existsSync, readdirSync, readlinkSync, renameSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { scratchDir } from '../../../test/support/scratch.ts'
import { startRuntime, startSession } from '../../../test/support/sessions.ts'
import { Agent } from '../../agent/index.ts'
import { newRecord } from '../../record/index.ts'
import { scriptedModel } from '../../testing/index.ts'
import { SqliteStore } from '../index.ts'
import { SqlStore } from '../sql/store.ts'
import { openSqlite } from './open.ts'

const hasProc = existsSync('/proc/self/fd')
const hasSqlite3 = spawnSync('sqlite3', ['--version']).status === 0
const newPath = () => join(scratchDir(), "it's", 'sessions.db')
const agent = () => new Agent({ model: scriptedModel(() => 'Done') })

async function storeWith(path, ...ids) {
  const store = new SqliteStore(path)
  onTestFinished(() => store.close())
  for (const id of ids) await store.create(newRecord({ id }))
  return store
}

const idsIn = async (path) => (await (await storeWith(path)).list()).records.map(({ info }) => info.id).sort()

const program = (path, code) => [
  ...['--input-type=module', '-e'],
  `import { SqliteStore } from 'belay-agent/session'
   const store = new SqliteStore(${JSON.stringify(path)})
   ${code}`,
]

test('the last store to close leaves no log', async () => {
  const path = newPath()
  const [first, second] = [await storeWith(path, 'a'), await storeWith(path, 'b')]
  await first.close()
  await second.create(newRecord({ id: 'c' }))
  await second.close()
  expect(readdirSync(dirname(path))).toEqual(['sessions.db'])
  expect(await idsIn(path)).toEqual(['a', 'b', 'c'])
})

test.each(['', 'process.exit(0)'])('a program that never closes its store leaves no log either: %j', async (end) => {
  const path = newPath()
  await (await storeWith(path, 'a', 'b')).close()
  execFileSync(process.execPath, program(path, `await store.delete('a'); ${end}`))
  expect(readdirSync(dirname(path))).toEqual(['sessions.db'])
  expect(await idsIn(path)).toEqual(['b'])
})

test.skipIf(!hasSqlite3)(
  "sqlite3's backup, copied over the file after a clean exit, has its own sessions",
  async () => {
    const path = newPath()
    const store = await storeWith(path, 'kept')
    execFileSync('sqlite3', ['sessions.db', '.backup copy.db'], { cwd: dirname(path) })
    for (let n = 0; n < 50; n++) await store.create(newRecord({ id: `later${n}` }))
    await store.close()
    copyFileSync(join(dirname(path), 'copy.db'), path)
    expect(await idsIn(path)).toEqual(['kept'])
  },
)

test.skipIf(!hasProc)('100 runtimes that are opened and closed leave no descriptor open', async () => {
  const [shared, worktree] = [scratchDir(), scratchDir()]
  async function openAndClose(n) {
    // Some have a new data folder, which is migrated, and some start the snapshot threads.
    const runtime = await startRuntime(agent(), n % 4 === 0 ? {} : { dataDir: shared })
    const session = await runtime.createSession(n % 50 === 0 ? { worktree } : {})
    await (await session.prompt('Go')).result
    await runtime.close()
  }
  const descriptors = () =>
    readdirSync('/proc/self/fd').flatMap((fd) =>
      existsSync(`/proc/self/fd/${fd}`) ? readlinkSync(`/proc/self/fd/${fd}`) : [],
    )
  // What the process opens only once is opened here.
  await openAndClose(0)
  const before = descriptors()
  for (let n = 1; n <= 100; n++) await openAndClose(n)
  expect(descriptors().filter((target) => target.includes('sessions.db'))).toEqual([])
  expect(descriptors().length).toBeLessThanOrEqual(before.length)
})

test.each([
  ['its data folder is deleted', (folder) => rmSync(folder, { recursive: true })],
  ['its data folder is moved', (folder) => renameSync(folder, `${folder}-moved`)],
  ['its log is deleted', (folder) => rmSync(join(folder, 'sessions.db-wal'))],
  [
    'its data folder is replaced by a copy',
    (folder) => execFileSync('sh', ['-c', 'mv "$0" "$0-old" && cp -a "$0-old" "$0"', folder]),
  ],
])('a turn fails with store-failed once %s, and so does the next', async (_, damage) => {
  const dataDir = join(scratchDir(), 'data')
  const model = scriptedModel(() => {
    damage(dataDir)
    return 'Done'
  })
  const { runtime, session } = await startSession(new Agent({ model }), { dataDir })
  const failure = { code: 'store-failed', message: expect.stringMatching(/sessions\.db.* was deleted, moved or/) }
  expect(await (await session.prompt('Go')).result).toMatchObject({ status: 'failed', error: failure })
  await expect(session.prompt('Again')).rejects.toMatchObject(failure)
  await expect(runtime.listSessions()).rejects.toMatchObject(failure)
  await runtime.close()
})

test("a file that is swapped under a store never gets that store's log", async () => {
  const [path, other] = [newPath(), newPath()]
  await (await storeWith(other, 'restored')).close()
  const store = await storeWith(path, 'a', 'b')
  renameSync(path, `${path}.old`)
  renameSync(other, path)
  await expect(store.create(newRecord({ id: 'c' }))).rejects.toMatchObject({ code: 'store-failed' })
  await store.close()
  expect([await idsIn(path), await idsIn(`${path}.old`)]).toEqual([['restored'], ['a', 'b']])
})

test.skipIf(!hasProc)('a process that is suspended in mid-write is named, and holds up no read', async () => {
  const path = newPath()
  const store = new SqlStore(path, () => openSqlite(path, { syncEachWrite: false, lockWaitMs: 5_000 }))
  onTestFinished(() => store.close())
  await store.create(newRecord({ id: 's' }))
  const freeze = `() => { console.log('locked'); process.kill(process.pid, 'SIGSTOP') }`
  const child = spawn(process.execPath, program(path, `await store.update('s', ${freeze})`))
  onTestFinished(() => void child.kill('SIGKILL'))
  await once(child.stdout, 'data')

  const errors = []
  const touch = () => store.update('s', (record) => ({ record }))
  const writes = Array.from({ length: 200 }, () => touch().catch((error) => errors.push(error)))
  await new Promise((resolve) => setImmediate(() => setImmediate(resolve)))
  expect([(await store.get('s')).revision, errors]).toEqual([0, []])
  await Promise.all(writes)
  // They all waited together, and not one group after the other.
  expect([errors.length, new Set(errors).size]).toEqual([200, 1])
  expect(errors[0]).toMatchObject({ code: 'store-failed', message: expect.stringContaining(`-CONT ${child.pid}`) })
  child.kill('SIGCONT')
  await once(child, 'exit')
  expect(await touch()).toMatchObject({ revision: 1 })
})
