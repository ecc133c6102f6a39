// The migration from format 1, cut off and raced. Set BELAY_ALL_FAULTS=1 to kill it at every operation.
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { giveToUser, hostsOn, IS_EXHAUSTIVE, spread } from '../undo/faults/host.ts'
import { keepCopy } from '../undo/faults/project.ts'
import { filesIn } from './files.mjs'
import { unpackSqlite } from './fixture.ts'

async function formatOneFolder() {
  const { dataDir, worktreeOf, expected } = unpackSqlite()
  const root = dirname(dataDir)
  chmodSync(root, 0o755)
  giveToUser(root)
  const startHost = hostsOn(dataDir)
  const stores = () => readdirSync(join(dataDir, 'snapshots')).map((name) => join(dataDir, 'snapshots', name))
  const migrated = () => stores().filter((store) => existsSync(join(store, 'format')))

  /** The session is as the released version stored it, and its first turn can be undone. */
  async function expectWhole(host) {
    const history = (...args) => host.order('session', 'history', ...args)
    expect(await history('messages')).toMatchObject(expected.stored.history.messages)
    await history('revert', { messageId: 'turn-1' })
    expect(filesIn(worktreeOf('history'))).toEqual({ ...expected.files.history.start, 'build.log': '644 built\n' })
    expect(await host.order('query', 'select version from belay_schema')).toEqual([{ version: 2 }])
    expect(migrated().map((store) => readFileSync(join(store, 'format'), 'utf8'))).toEqual(['2\n'])
    expect(readdirSync(join(migrated()[0], 'claims'))).toContain('.this-store-needs-a-newer-belay.prune')
  }
  return { root, startHost, expectWhole }
}

/** Opening a session migrates the database, and listing its trash migrates its snapshots. */
const migrateIn = (host) => host.order('session', 'history', 'trash')

test(
  'the migration survives kill -9',
  async () => {
    const { root, startHost, expectWhole } = await formatOneFolder()
    const putBack = keepCopy(root)
    async function migrate(fault?) {
      const host = await startHost()
      await host.order('countStatements')
      await host.arm(fault)
      await migrateIn(host)
      return host
    }
    const host = await migrate()
    const operations = await host.operations()
    await expectWhole(host)

    // At these, the database has no version, and the store has its barrier but no version.
    const hard = [/^sql insert into "belay_schema"/, /^rename .*\/format$/].map((pattern) =>
      operations.findIndex((line) => pattern.test(line)),
    )
    expect(hard).not.toContain(-1)
    const chosen = new Set([...hard, ...spread([...operations.keys()], 2)])
    for (const at of chosen) {
      await host.order('close')
      putBack()
      await expect(migrate({ kind: 'kill', at }), operations[at]).rejects.toMatchObject({ code: 'killed' })
      await expectWhole(host)
    }
    if (IS_EXHAUSTIVE) console.log(`migration: ${chosen.size} kills`)
  },
  IS_EXHAUSTIVE ? 3_600_000 : undefined,
)

test('two processes can migrate at once', async () => {
  const { root, startHost, expectWhole } = await formatOneFolder()
  const putBack = keepCopy(root)
  const hosts = await Promise.all([startHost(), startHost()])
  for (let round = 0; round < (IS_EXHAUSTIVE ? 50 : 4); round++) {
    // They meet again after the database, so that they also reach the snapshots together.
    await Promise.all(hosts.map((host) => host.order('session', 'history', 'info')))
    expect(await Promise.all(hosts.map(migrateIn))).toEqual([[], []])
    await expectWhole(hosts[round % 2])
    await Promise.all(hosts.map((host) => host.order('close')))
    putBack()
  }
})
