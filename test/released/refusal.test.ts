// A version that meets a newer format than its own must refuse it, and change nothing.
import { execFile } from 'node:child_process'
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, onTestFinished, test } from 'vitest'
import { PostgresStore } from '../../src/exports/postgres.ts'
import { SqliteStore } from '../../src/exports/session.ts'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { NODE_FLAGS } from '../support/node.ts'
import { emptySchema, hasPostgres, query, startPostgres } from '../support/postgres.ts'
import { treeOf } from '../undo/support.ts'
import { unpackPostgres, unpackSqlite } from './fixture.ts'
import { hasReleasedCode, releasedCheckout } from './released-code.ts'

async function attempts(checkout: string, settings: object): Promise<string[]> {
  const args = [...NODE_FLAGS, 'test/released/try-released.mjs', JSON.stringify({ checkout, ...settings })]
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout)
}

const each = (count: number, pattern: RegExp) => Array(count).fill(expect.stringMatching(pattern))

/** The snapshots of the session `history`, brought to today's format. The other stores are removed. */
async function migratedSnapshots() {
  const { dataDir, worktreeOf } = unpackSqlite()
  const fileSystem = new LocalFileSystemRuntime({ root: dataDir })
  const target = { ...fileSystem.snapshotState({ worktree: worktreeOf('history') }), owner: 'history' }
  await fileSystem.run(target, 'track').finally(() => fileSystem.close())
  const stores = readdirSync(join(dataDir, 'snapshots')).map((name) => join(dataDir, 'snapshots', name))
  for (const store of stores) if (store !== target.repository) rmSync(store, { recursive: true })
  expect(readFileSync(join(target.repository, 'format'), 'utf8')).toBe('2\n')
  return { dataDir, ...target }
}

test('a snapshot store of a newer format is refused, and left alone', async () => {
  const { dataDir, worktree, repository } = await migratedSnapshots()
  writeFileSync(join(repository, 'format'), '3\n')
  const before = [treeOf(join(dataDir, 'snapshots')), treeOf(worktree)]
  expect(await attempts('.', { dataDir, worktree })).toEqual(each(4, /^store-newer: .*format 3/))
  expect([treeOf(join(dataDir, 'snapshots')), treeOf(worktree)]).toEqual(before)
})

describe.skipIf(!hasReleasedCode)('the released version', () => {
  test('works on format 1, so its refusals are due to the format', async () => {
    const { dataDir, worktreeOf } = unpackSqlite()
    expect(await attempts(releasedCheckout(), { dataDir, worktree: worktreeOf('history') })).toEqual(
      each(4, /^worked$/),
    )
  })

  test('refuses a snapshot store of format 2', async () => {
    const { dataDir, worktree } = await migratedSnapshots()
    // It makes an empty file for its claim before it finds that it may not have one.
    const stored = () =>
      Object.entries(treeOf(join(dataDir, 'snapshots'))).filter(
        ([path, file]) => !/\/drafts\//.test(path) || file !== '100600 ',
      )
    const before = [stored(), treeOf(worktree)]
    expect(await attempts(releasedCheckout(), { dataDir, worktree })).toEqual(each(4, /needs-a-newer-belay/))
    expect([stored(), treeOf(worktree)]).toEqual(before)
  })

  test('refuses a SQLite database of format 2', async () => {
    const { dataDir } = unpackSqlite()
    const path = join(dataDir, 'sessions.db')
    // Another process migrates it, since this one would keep the file open.
    const code = `import { SqliteStore } from 'belay-agent/session'
      const store = new SqliteStore(process.argv[1]); await store.list(); await store.close()`
    await promisify(execFile)(process.execPath, [...NODE_FLAGS, '--input-type=module', '-e', code, path])
    const before = readFileSync(path)
    expect(await attempts(releasedCheckout(), { dataDir })).toEqual(each(2, /^store-newer: .*format 2/))
    expect(readFileSync(path).equals(before)).toBe(true)
    const store = new SqliteStore(path)
    onTestFinished(() => store.close())
    expect((await store.list()).records).toHaveLength(8)
  })

  test.skipIf(!hasPostgres)('refuses a Postgres database of format 2', async () => {
    const postgres = await startPostgres()
    onTestFinished(() => postgres.close())
    const url = await emptySchema(postgres.url)
    await unpackPostgres(url)
    const stores = [new PostgresStore(url), new PostgresStore(url)]
    await Promise.all(stores.map((store) => store.list().finally(() => store.close())))
    const rowsOf = (table: string) => query(url, `select t::text from belay_${table} t order by 1`)
    const rows = () => Promise.all(['schema', 'sessions', 'metadata', 'messages', 'events'].map(rowsOf))
    const before = await rows()
    expect(await query(url, 'select version from belay_schema')).toEqual([{ version: 2 }])
    expect(await attempts(releasedCheckout(), { url })).toEqual(each(2, /^store-newer: .*format 2/))
    expect(await rows()).toEqual(before)
  })
})
