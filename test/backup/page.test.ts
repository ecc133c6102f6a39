// Follows docs/backup.md, with the commands as they stand on that page.
import { spawnSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { hasPostgres, openStore, startPostgres } from '../support/postgres.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { commandAgent, commandsUnder, idsOf, shellWith, textIn, turn, undoLast } from './support.ts'

const has = (program) => spawnSync(program, ['--version']).status === 0

async function followPage({ headings, variables = {}, storeBefore, storeAfter }) {
  const dataDir = scratchDir()
  const { run } = shellWith({ BELAY_DATA_DIR: dataDir, ...variables })
  const [backUp, restore] = headings.map((heading) => commandsUnder(heading).join(''))
  const runtime = await startRuntime(commandAgent(), { dataDir, store: storeBefore?.() })
  const [edited, undone, busy] = [1, 2, 3].map(() => scratchDir({ a: 'first\n', '.gitignore': '.env\n' }))
  const sessions = await Promise.all(
    Object.entries({ edited, undone, busy }).map(([id, worktree]) => runtime.createSession({ id, worktree })),
  )
  writeFileSync(join(edited, '.env'), 'secret\n')
  await run('git init -q && git add -A && git -c user.name=a -c user.email=a@a commit -qm first', edited)
  await turn(sessions[0], 'echo second > a; rm .env; git -c user.name=a -c user.email=a@a commit -qam second')
  await turn(sessions[1], 'echo second > a')
  await undoLast(sessions[1])

  let isBackingUp = true
  const repeat = async (work) => {
    do await work()
    while (isBackingUp)
  }
  await Promise.all([
    repeat(() => turn(sessions[2], 'head -c 20000 /dev/urandom > noise')),
    repeat(async () => expect(await runtime.gc()).not.toHaveProperty('failed')),
    run(backUp).finally(() => (isBackingUp = false)),
  ])
  const modes = await run(`find backups/belay-monday -exec ls -ld {} + | cut -c1-10 | sort -u`)
  expect(modes.split('\n').sort()).toEqual(['', '-rw-------', 'drwx------'])

  // Work goes on, and frees all that the first two sessions had.
  await runtime.createSession({ id: 'later' })
  for (const id of ['edited', 'undone']) await runtime.deleteSession(id)
  await expect(run('belay restore backups/belay-monday')).rejects.toThrow(`is in use by process ${process.pid}`)
  await runtime.close()
  await run('cp -a "$BELAY_DATA_DIR/snapshots" before')

  const printed = await run(restore)
  expect(printed).toMatch(/^Restored 3 sessions/m)
  const [, aside] = /What was replaced is in (.*)\.\n/.exec(printed)
  await run(`diff -r before "${aside}/snapshots"`)
  expect(await idsOf(await startRuntime(commandAgent(), { dataDir: aside, store: storeBefore?.() }))).toEqual([
    'busy',
    'later',
  ])

  const restored = await startRuntime(commandAgent(), { dataDir, store: storeAfter?.() })
  expect(await idsOf(restored)).toEqual(['busy', 'edited', 'undone'])
  expect(await restored.gc()).not.toHaveProperty('failed')
  await undoLast(await restored.openSession('edited'))
  expect(await run('cat a .env; git log --format=%s', edited)).toBe('first\nsecret\nfirst\n')
  const session = await restored.openSession('undone')
  await session.restoreFromTrash((await session.trash())[0].id, { to: 'from-trash' })
  await session.unrevert()
  expect([textIn(undone, 'a'), textIn(undone, 'from-trash')]).toEqual(['second\n', 'second\n'])
  expect(await turn(await restored.openSession('busy'), 'touch more')).toMatchObject({ status: 'completed' })
  expect(existsSync(join(busy, 'more'))).toBe(true)
}

test('a backup that is taken beside turns and gc brings back its sessions, with undo, redo and trash', () =>
  followPage({ headings: ['Back up', 'Restore'] }))

test.skipIf(!hasPostgres || !has('pg_dump'))('so does one of Postgres', async () => {
  const postgres = await startPostgres()
  onTestFinished(() => postgres.close())
  const NEW_URL = postgres.url.replace(/postgres$/, 'belay_restored')
  await followPage({
    headings: ['Back up Postgres', 'Restore Postgres'],
    variables: { BELAY_DATABASE_URL: postgres.url, NEW_URL },
    storeBefore: () => openStore(postgres.url),
    storeAfter: () => openStore(NEW_URL),
  })
})

test.skipIf(!has('sqlite3'))("sqlite3's copy brings back the conversations, even after a crash", async () => {
  const dataDir = scratchDir()
  const { run } = shellWith({})
  const [backUp, restore] = commandsUnder('The conversations alone')
  const runtime = await startRuntime(commandAgent(), { dataDir })
  await runtime.createSession({ id: 'kept' })
  await run(backUp, dataDir)
  await runtime.createSession({ id: 'later' })
  // The copy has the log that a crash would leave.
  const crashed = scratchDir()
  await run(`cp sessions.db* copy.db "${crashed}"`, dataDir)
  await run(restore, crashed)
  expect(await idsOf(await startRuntime(commandAgent(), { dataDir: crashed }))).toEqual(['kept'])
})
