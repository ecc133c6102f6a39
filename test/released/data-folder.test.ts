import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { Agent, type Message } from '../../src/exports/core.ts'
import { PostgresStore } from '../../src/exports/postgres.ts'
import { createRuntime, type SessionStore, SqliteStore } from '../../src/exports/session.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { emptySchema, hasPostgres, startPostgres } from '../support/postgres.ts'
import { filesIn } from './files.mjs'
import { type Fixture, type SessionWithFiles, unpackPostgres, unpackSqlite } from './fixture.ts'
import { readShown, readStored } from './readings.mjs'

describe('a SQLite data folder that the released version wrote', () => {
  opensWhole(async () => {
    const fixture = unpackSqlite()
    return { ...fixture, store: new SqliteStore(join(fixture.dataDir, 'sessions.db')) }
  })
})

describe.skipIf(!hasPostgres)('a Postgres database that the released version wrote', () => {
  let postgres
  beforeAll(async () => {
    postgres = await startPostgres()
  })
  afterAll(() => postgres.close())

  opensWhole(async () => {
    const url = await emptySchema(postgres.url)
    return { ...(await unpackPostgres(url)), store: new PostgresStore(url) }
  })
})

const idsOf = (items: { id: string }[]): string[] => items.map(({ id }) => id)
const promptsIn = (messages: Message[]): string[] =>
  idsOf(messages.filter(({ role, parts }) => role === 'user' && !parts.every((part) => 'synthetic' in part)))

// `toMatchObject` accepts added fields. It refuses a lost or changed field, and a list of another length.
function opensWhole(unpack: () => Promise<Fixture & { store: SessionStore }>): void {
  async function open() {
    const { store, dataDir, worktreeOf, expected } = await unpack()
    const model = scriptedModel([{ calls: [{ name: 'write', args: { path: 'today.txt', content: 'Hi' } }] }, 'Done.'])
    const runtime = await createRuntime({ agent: new Agent({ model, tools: workspaceTools() }), store, dataDir })
    onTestFinished(() => runtime.close().finally(() => store.close()))
    return { store, runtime, model, expected, worktreeOf }
  }

  /** `before` holds the worktree as it stood at each moment of the released run. */
  async function openSession(id: SessionWithFiles) {
    const opened = await open()
    const session = await opened.runtime.openSession(id)
    return { ...opened, session, before: opened.expected.files[id], files: () => filesIn(opened.worktreeOf(id)) }
  }

  test('has every session, message, event and diff as the released version read it', async () => {
    const { store, runtime, expected } = await open()
    const ids = Object.keys(expected.stored)
    expect([ids.length, Object.keys(expected.shown).length]).toEqual([8, 6])
    expect((await store.list()).records.map(({ info }) => info.id)).toEqual(ids)
    for (const id of ids) expect(await readStored(store, id), id).toMatchObject(expected.stored[id])
    for (const [id, shown] of Object.entries(expected.shown)) {
      expect(await readShown(await runtime.openSession(id), expected.stored[id].events), id).toMatchObject(shown)
    }
  })

  test('finds its sessions by metadata and by worktree', async () => {
    const { runtime, expected, worktreeOf } = await open()
    const found = async (query: object) => idsOf((await runtime.listSessions(query)).sessions).sort()
    expect(await found({ metadata: { plan: { tags: ['é', 'a\\b'], seats: 3 } } })).toEqual(['history', expected.forkId])
    expect(await found({ worktree: worktreeOf('undone') })).toEqual(['undone'])
  })

  test('undoes each old turn to the right bytes and modes, from loose and packed snapshots', async () => {
    const { session, before, files } = await openSession('history')
    // A shell command made this ignored file, so no snapshot covers it.
    const uncovered = { 'build.log': '644 built\n' }
    for (const [index, moment] of [...['start', 'turn-1', 'turn-2', 'turn-3'].entries()].reverse()) {
      await session.revert({ messageId: `turn-${index + 1}` })
      expect(files(), moment).toEqual({ ...before[moment], ...uncovered })
    }
    await session.unrevert()
    expect(files()).toEqual(before['turn-4'])
  })

  test("keeps a fork's snapshots when its source is deleted and the store is packed", async () => {
    const { runtime, expected, before, files } = await openSession('history')
    await runtime.deleteSession('history')
    await runtime.gc()
    await (await runtime.openSession(expected.forkId)).revert({ messageId: 'turn-1' })
    const later = { 'build.log': '644 built\n', 'notes.txt': `${before.start['notes.txt']}six\n` }
    expect(files()).toEqual({ ...before.start, ...later })
  })

  test('redoes a pending undo', async () => {
    const { session, before, files } = await openSession('undone')
    expect(files()).toEqual(before.start)
    expect((await session.unrevert()).revert).toBeUndefined()
    expect(files()).toEqual(before['turn-2'])
  })

  test('redoes a pending undo of files, and leaves the file that it skipped', async () => {
    const { session, before, files } = await openSession('undone-files')
    expect((await session.info()).revert).toMatchObject({ only: 'files', skipped: ['notes.txt'] })
    expect(files()).toEqual({ ...before['turn-1'], 'notes.txt': before.edited['notes.txt'] })
    await session.unrevert()
    expect(files()).toEqual(before.edited)
  })

  test('makes a pending undo of the conversation final with a new prompt, and can still undo its files', async () => {
    const { session, before, files } = await openSession('undone-conversation')
    await (await session.prompt('Go on', { id: 'today' })).result
    expect(promptsIn(await session.messages())).toEqual(['turn-1', 'today'])
    expect(files()).toMatchObject(before['turn-2'])
    await session.revert({ messageId: 'turn-1' })
    expect(files()).toEqual(before.start)
  })

  test('closes a crashed turn, hands back the prompt that waited, and undoes the turn', async () => {
    const { session, expected, before, files } = await openSession('crashed-turn')
    expect(await session.status()).toMatchObject({ type: 'idle' })
    const messages = await session.messages()
    expect(idsOf(messages)).toEqual(idsOf(expected.stored['crashed-turn'].messages))
    expect(messages.find(({ id }) => id === 'turn-2')?.outcome).toMatchObject({ status: 'aborted' })
    const parts = messages.at(-1)?.parts ?? []
    expect(parts.filter(({ type }) => type === 'tool')).toMatchObject([{ status: 'aborted' }, { status: 'skipped' }])
    expect(parts.filter(({ type }) => type === 'patch')).toMatchObject([
      { uncertain: true, changes: [{ path: 'half.txt' }, { path: 'old.txt' }] },
    ])
    expect(await session.stop()).toMatchObject({ unsent: ['Then test it'] })

    await session.revert({ messageId: 'turn-2', onConflict: 'overwrite' })
    expect(files()).toEqual(before['turn-1'])
  })

  test('finishes a crashed undo, which can then be redone', async () => {
    const { runtime, expected, worktreeOf } = await open()
    const [before, files] = [expected.files['crashed-undo'], () => filesIn(worktreeOf('crashed-undo'))]
    expect([before['turn-1'], before['turn-2']]).not.toContainEqual(files())

    const session = await runtime.openSession('crashed-undo')
    expect(await session.info()).toMatchObject({ revert: { messageId: 'turn-2' }, summary: { files: 4 } })
    expect(files()).toEqual(before['turn-1'])
    await session.unrevert()
    expect(files()).toEqual(before['turn-2'])
  })

  test('takes a new prompt, shows the model the old conversation, and undoes the new turn', async () => {
    const { session, model, before, files } = await openSession('history')
    const run = await session.prompt('Go on')
    expect(await run.result).toMatchObject({ status: 'completed', text: 'Done.' })
    expect(JSON.stringify(model.requests[0]?.prompt)).toMatch(/Fix the answer.*Tidy up.*Delegate.*Add a line.*Go on/)
    expect(files()).toMatchObject({ ...before['turn-4'], 'today.txt': expect.stringMatching(/ Hi$/) })
    await session.revert({ messageId: run.messageId })
    expect(files()).toEqual(before['turn-4'])
  })
}
