import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import pg from 'pg'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { PostgresStore } from '../../src/exports/postgres.ts'
import { storeSuite } from '../../src/exports/testing.ts'
import { newRecord } from '../../src/record/index.ts'
import { openPostgres } from '../../src/store/postgres/open.ts'
import { settingsOf } from '../../src/store/postgres/options.ts'
import { SqlStore } from '../../src/store/sql/store.ts'
import { emptySchema, freePort, hasPostgres, openStore, query, startPostgres } from '../support/postgres.ts'

/** A write that shows if it is made twice. */
const append = (record) => ({ record: { ...record, info: { ...record.info, title: `${record.info.title}x` } } })

const heard = (store, title) =>
  new Promise((resolve) => store.watch('s', (record) => record?.info.title === title && resolve(record)))

/** Stands between a store and the server. `cutAtCommit` breaks the connection once, before or after the server has it. */
async function startProxy(target) {
  const url = new URL(target)
  const { port } = url
  const proxy = { url: '', cutAtCommit: undefined, deaf: false }
  const server = createServer((client) => {
    const upstream = connect(Number(port), '127.0.0.1')
    for (const socket of [client, upstream]) socket.on('error', () => {})
    client.on('close', () => upstream.end())
    upstream.on('close', () => client.destroy())
    upstream.on('data', (data) => (proxy.deaf && data[0] === 'A'.charCodeAt(0)) || client.write(data))
    client.on('data', (data) => {
      const cut = data.includes('commit\0') && proxy.cutAtCommit
      if (cut !== 'before') upstream.write(data)
      if (!cut) return
      proxy.cutAtCommit = undefined
      client.destroy()
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  url.port = String(server.address().port)
  proxy.url = url.href
  return proxy
}

function startScript(url, body) {
  const script = `import { PostgresStore } from 'belay-agent/postgres'
    const store = new PostgresStore(${JSON.stringify(url)})
    ${body}`
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], { stdio: ['ignore', 'pipe', 'inherit'] })
  onTestFinished(() => void child.kill('SIGKILL'))
  return child
}

test.each([undefined, '', 'mysql://u:secret@127.0.0.1/d', 'postgres://u:1/secret@h/d', 'postgres://u:1?secret@h/d'])(
  'the URL %j is refused, and not repeated',
  (url) => expect(() => new PostgresStore(url)).toThrow(/^A database URL looks like (?!.*secret)/),
)

test('a server that is not there is named at once, without the password', async () => {
  const port = await freePort()
  const error = await openStore(`postgres://u:secret@127.0.0.1:${port}/d`)
    .get('s')
    .catch((error) => error)
  expect(error.message).toMatch(`Postgres at 127.0.0.1:${port}/d cannot be reached`)
  expect([error.code, error.message.includes('secret')]).toEqual(['store-failed', false])
})

describe.skipIf(!hasPostgres)('PostgresStore', () => {
  let postgres
  beforeAll(async () => {
    postgres = await startPostgres({ tls: true })
  })
  afterAll(() => postgres.close())

  async function withSession() {
    const url = await emptySchema(postgres.url)
    const store = openStore(url)
    await store.create(newRecord({ id: 's' }))
    return { url, store }
  }

  const createStore = async () => new PostgresStore(await emptySchema(postgres.url))
  for (const { name, run } of storeSuite(createStore, { watchTimeoutMs: 60_000 })) test(name, run)

  test('stores that start together migrate once, and lose none of each other’s writes', async () => {
    const url = await emptySchema(postgres.url)
    const stores = Array.from({ length: 5 }, () => openStore(url))
    await Promise.all(stores.map((store, n) => store.create(newRecord({ id: `s${n}` }))))
    await Promise.all(stores.flatMap((store) => [store.update('s0', append), store.update('s0', append)]))
    expect((await stores[4].get('s0')).info.title).toBe('x'.repeat(10))
    expect(await query(url, 'select version from belay_schema')).toEqual([{ version: 2 }])
  })

  test('a newer format and a wrong password are refused', async () => {
    const { url } = await withSession()
    await query(url, 'update belay_schema set version = 99')
    await expect(openStore(url).get('s')).rejects.toMatchObject({ code: 'store-newer' })
    await expect(openStore(url.replace('@', 'x@')).get('s')).rejects.toThrow('password authentication failed')
  })

  test('a self-signed server is used over TLS once its certificate is trusted', async () => {
    const url = (await emptySchema(postgres.url)).replace('127.0.0.1', 'localhost')
    const store = openStore(`${url}&sslmode=verify-full&sslrootcert=${postgres.certificate}&application_name=tls`)
    await store.create(newRecord({ id: 's' }))
    const uses = "select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid) where application_name = 'tls'"
    expect(await query(postgres.url, uses)).toEqual([{ ssl: true }])
  })

  test.each([
    ['an unknown issuer', (url) => `${url}?sslmode=verify-full`, 'sslrootcert=FILE'],
    ['another name', (url, file) => `${url}?sslmode=verify-full&sslrootcert=${file}`, 'name that its certificate has'],
    ['a missing certificate', (url, file) => `${url}?sslrootcert=${file}.gone`, 'Check the files'],
    ['a missing password', (url) => url.replace(/:\w+@/, '@'), 'It wants a password'],
    ['a missing schema', (url) => `${url}?options=-c%20search_path%3Dnone`, 'Create the schema'],
  ])('%s is not called an outage, and gets its own advice', async (_, urlOf, advice) => {
    const reading = openStore(urlOf(postgres.url, postgres.certificate)).get('s')
    await expect(reading).rejects.toMatchObject({ code: 'store-failed', message: expect.stringContaining(advice) })
  })

  test.each(['before', 'after'])('a write is made once if the connection breaks just %s its commit', async (when) => {
    const { url, store } = await withSession()
    const proxy = await startProxy(url)
    const cutOff = openStore(proxy.url)
    await cutOff.update('s', append)
    proxy.cutAtCommit = when
    const change = vi.fn(append)
    expect((await cutOff.update('s', change)).info.title).toBe('xx')
    expect([(await store.get('s')).info.title, proxy.cutAtCommit]).toEqual(['xx', undefined])
    expect(change).toHaveBeenCalledTimes(when === 'before' ? 2 : 1)
  })

  test('a watcher hears of a write whose notification was lost', async () => {
    const { url, store } = await withSession()
    const proxy = await startProxy(url)
    const watcher = openStore(proxy.url)
    await heard(watcher, '')
    proxy.deaf = true
    const [record] = await Promise.all([heard(watcher, 'x'), store.update('s', append)])
    expect(record.revision).toBe(1)
  })

  test('calls and watches ride out a crash of the server, for as long as retryMs', async () => {
    const { url, store } = await withSession()
    const [watcher, impatient] = [openStore(url), openStore(url, { retryMs: 50 })]
    await Promise.all([heard(watcher, ''), impatient.get('s')])
    await postgres.crash()
    const both = Promise.all([heard(watcher, 'x'), store.update('s', append)])
    await expect(impatient.get('s')).rejects.toThrow('cannot be reached')
    await postgres.start()
    expect(await both).toMatchObject([{ revision: 1 }, { revision: 1 }])
  })

  test('a process that froze in mid-write does not keep the session locked', async () => {
    const { url, store } = await withSession()
    const freeze = `() => { console.log('locked'); process.kill(process.pid, 'SIGSTOP') }`
    await once(startScript(url, `await store.update('s', ${freeze})`).stdout, 'data')
    expect((await store.update('s', append)).info.title).toBe('x')
  })

  /** Stops the server's processes for the connections of this name, until the test ends. */
  async function freeze(name) {
    const rows = await query(postgres.url, `select pid from pg_stat_activity where application_name = '${name}'`)
    for (const { pid } of rows) process.kill(pid, 'SIGSTOP')
    onTestFinished(() => rows.forEach(({ pid }) => void process.kill(pid, 'SIGCONT')))
    return rows.map(({ pid }) => pid)
  }

  test('a row that stays locked names its holder, and takes one connection however many writes wait', async () => {
    const { url, store: first } = await withSession()
    await first.create(newRecord({ id: 'other' }))
    const holder = new pg.Client(`${url}&application_name=holder`)
    await holder.connect()
    onTestFinished(() => holder.end())
    await holder.query(`begin; select from belay_sessions where id = 's' for update`)
    const [pid] = await freeze('holder')
    const store = new SqlStore('', () => openPostgres(settingsOf({ connectionString: url, maxConnections: 2 }), 8_000))
    onTestFinished(() => store.close())
    const errors = []
    const writes = Array.from({ length: 20 }, () => store.update('s', append).catch((error) => errors.push(error)))
    expect([(await store.update('other', append)).info.title, errors]).toEqual(['x', []])
    await Promise.all(writes)
    expect([errors.length, new Set(errors).size]).toEqual([20, 1])
    expect(errors[0]).toMatchObject({ code: 'store-failed', message: expect.stringContaining(`backend(${pid})`) })
  })

  test('a server that is frozen fails a call, and holds up no closing', async () => {
    const { url } = await withSession()
    const store = openStore(`${url}&application_name=frozen&query_timeout=8000`, { retryMs: 0 })
    await Promise.all([heard(store, 'x'), store.get('s'), store.update('s', append)])
    const listeners = `select from pg_stat_activity where application_name = 'frozen' and query like 'listen%'`
    await expect.poll(() => query(url, listeners)).toHaveLength(1)
    await freeze('frozen')
    await expect(store.get('s')).rejects.toThrow('cannot be reached')
    await store.close()
  })

  test('a store that is left open keeps no process alive', async () => {
    const { url } = await withSession()
    const child = startScript(url, `const stop = store.watch('s', () => stop())`)
    expect(await once(child, 'exit')).toEqual([0, null])
  })
})
