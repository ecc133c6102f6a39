import { execFile, spawnSync } from 'node:child_process'
import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import Database from 'libsql'
import { expect, onTestFinished, test } from 'vitest'
import { scratchDir } from '../../../test/support/scratch.ts'
import { newRecord } from '../../record/index.ts'
import { SqliteStore } from '../index.ts'
import { listQuery } from '../sql/queries.ts'
import { KEPT_CHANGES } from './changes.ts'
import { connect } from './driver.ts'

const newPath = () => join(scratchDir(), 'sessions.db')
const touch = (store, id = 's') => store.update(id, (record) => ({ record }))
const heard = (store, wanted, id = 's') =>
  new Promise((resolve) => store.watch(id, (record) => record?.revision === wanted && resolve(record)))

function open(options) {
  const store = new SqliteStore(options)
  onTestFinished(() => store.close())
  return store
}

async function withSession(path = newPath()) {
  const store = open(path)
  await store.create(newRecord({ id: 's' }))
  return { path, store }
}

/** The arguments for a Node process that runs `code` with `store` and `newRecord`. */
const program = (path, code) => [
  ...['--import', 'tsx', '--input-type=module', '-e'],
  `import { SqliteStore } from './src/store/index.ts'
   import { newRecord } from './src/record/index.ts'
   const store = new SqliteStore(${JSON.stringify(path)})
   ${code}`,
]

/** Dies with its writes still in the log, which a careless reader would fold into the file. */
function writeAndDie(path, sql) {
  const code = `new (require('libsql'))(process.argv[1]).exec(process.argv[2]); process.kill(process.pid, 'SIGKILL')`
  expect(spawnSync(process.execPath, ['-e', code, path, sql]).signal).toBe('SIGKILL')
}

test.each(['process', 'power-loss'])('keeps sessions private, at any path, with durability %s', async (durability) => {
  const path = join(scratchDir(), 'my data?#%20é', 'sessions.db')
  await open({ path, durability }).create(newRecord({ id: 's' }))
  const modes = [dirname(path), path, `${path}-wal`, `${path}-shm`].map((path) => statSync(path).mode & 0o777)
  expect(modes).toEqual([0o700, 0o600, 0o600, 0o600])
  expect(await open(path).get('s')).toMatchObject({ revision: 0 })
})

test.each([undefined, '', ':memory:', { path: 'a.db', durability: 'full' }])('refuses the options %j', (options) => {
  expect(() => new SqliteStore(options)).toThrow(expect.objectContaining({ code: 'invalid-option' }))
})

test('processes that create one file at once all get in, and lose no update', async () => {
  const path = newPath()
  const code = `
    await import('./src/store/sqlite/open.ts')
    console.log('ready')
    await process.stdin.toArray()
    await store.create(newRecord({ id: 's' })).catch((error) => { if (error.code !== 'session-exists') throw error })
    for (let n = 0; n < 100; n++) await store.update('s', (old) => ({ record: { ...old, epoch: old.epoch + 1 } }))`
  const runs = [1, 2, 3].map(() => promisify(execFile)(process.execPath, program(path, code)))
  await Promise.all(runs.map(({ child }) => new Promise((resolve) => child.stdout.once('data', resolve))))
  for (const { child } of runs) child.stdin.end()
  await Promise.all(runs)
  expect(await open(path).get('s')).toMatchObject({ epoch: 300, revision: 300 })
})

test('two stores in one process take turns', async () => {
  const path = newPath()
  const stores = [open(path), open(path)]
  await Promise.all(stores.map((store, at) => store.create(newRecord({ id: `${at}` }))))
  await Promise.all([...stores, ...stores].map((store) => touch(store, '0')))
  expect(await stores[1].get('0')).toMatchObject({ revision: 4 })
})

test('a finished write survives kill -9', async () => {
  const path = newPath()
  const code = `await store.create(newRecord({ id: 's' })); process.kill(process.pid, 'SIGKILL')`
  expect(spawnSync(process.execPath, program(path, code)).signal).toBe('SIGKILL')
  expect(await open(path).get('s')).toMatchObject({ info: { id: 's' } })
})

test.each([
  ['text', 'store-corrupt', (path) => writeFileSync(path, 'Dear diary\n'.repeat(500))],
  ['one byte', 'store-corrupt', (path) => writeFileSync(path, '\n')],
  ['a foreign database', 'store-foreign', (path) => writeAndDie(path, 'create table t (a)')],
  ['a foreign log', 'store-foreign', (path) => writeAndDie(path, 'pragma journal_mode = wal; create table t (a)')],
  [
    'a newer database',
    'store-newer',
    (path) => writeAndDie(path, 'pragma journal_mode = wal; create table belay_schema as select 99 as version'),
  ],
  [
    'half a database',
    'store-corrupt',
    async (path) => {
      const whole = await withSession()
      await whole.store.close()
      writeFileSync(path, readFileSync(whole.path))
      truncateSync(path, statSync(path).size / 2)
    },
  ],
])('refuses %s with %s, and leaves its bytes alone', async (_, code, make) => {
  const path = newPath()
  await make(path)
  const before = readFileSync(path)
  const store = open(path)
  await expect(store.create(newRecord({ id: 'new' }))).rejects.toMatchObject({
    code,
    message: expect.stringContaining(path),
  })
  await store.close()
  expect(readFileSync(path).equals(before)).toBe(true)
})

test('says so if the path is a folder', async () => {
  await expect(open(scratchDir()).list()).rejects.toThrow(/it is not a file/)
})

test('a write that the database refuses gives its cause, and changes nothing', async () => {
  const { path, store } = await withSession()
  const other = new Database(path)
  other.exec(`create trigger t before insert on belay_events begin select raise(rollback, 'no room'); end`)
  const append = () => store.update('s', (record) => ({ record, events: [{ id: 1 }] }))
  await expect(append()).rejects.toMatchObject({ code: 'store-failed', message: expect.stringContaining('no room') })
  other.exec('drop trigger t')
  expect(await append()).toMatchObject({ revision: 1 })
})

test('a value of the wrong type is an error, not the end of the process', async () => {
  const { store } = await withSession()
  await expect(store.events('s', true)).rejects.toMatchObject({ code: 'invalid-input' })
})

test('a watcher hears another connection, even before its own store has opened', async () => {
  const { path, store } = await withSession()
  const watching = open(path)
  await Promise.all([heard(watching, 1), touch(store)])
  await Promise.all([heard(watching, undefined), store.delete('s')])
})

test('a watcher hears of a write that has already left the change log', async () => {
  const { path, store } = await withSession()
  const watching = open(path)
  await Promise.all([heard(watching, 1), touch(store)])
  const hearing = heard(watching, 2)
  await store.create(newRecord({ id: 'other' }))
  // No timer can fire among these, so the watcher has no look in between.
  await touch(store)
  for (let n = 0; n < KEPT_CHANGES + 200; n++) await touch(store, 'other')
  expect(new Database(path).prepare(`select * from belay_changes where session_id = 's'`).all()).toEqual([])
  await hearing
})

test('a watch keeps the process alive until it is stopped', async () => {
  const { path, store } = await withSession()
  const code = `const stop = store.watch('s', (record) => { console.log(record.revision); if (record.revision) stop() })`
  const run = promisify(execFile)(process.execPath, program(path, code))
  run.child.stdout.once('data', () => touch(store))
  expect((await run).stdout).toBe('0\n1\n')
})

test.each([{ metadata: { user: 'a' } }, { worktree: '/w' }])('finds sessions by %j without a scan', async (filter) => {
  const { path } = await withSession()
  const db = connect(path, 'ro')
  const query = listQuery(db, filter, 10).compile()
  const { rows } = await db.executeQuery({ ...query, sql: `explain query plan ${query.sql}` })
  await db.destroy()
  expect(rows.map(({ detail }) => detail).join()).toMatch(/^(?!.*SCAN).*INDEX belay_\w+_by_(value|worktree)/)
})
