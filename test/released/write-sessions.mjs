// Writes the fixture's sessions with a checkout's code. make-fixture.mjs runs each stage in a process of its own,
// because two of them end in SIGKILL.
import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import os from 'node:os'
import { dirname, join } from 'node:path'
import { importEntry } from './checkout.mjs'
import { filesIn } from './files.mjs'
import { readShown, readStored } from './readings.mjs'

const { checkout, root, stage, databaseUrl } = JSON.parse(process.argv[2])

// A lease names its holder's host, and the fixture must not name a real one.
os.hostname = () => 'fixture-host'
syncBuiltinESMExports()

const { Agent, agentTool } = await importEntry(checkout, 'belay-agent')
const { PostgresStore } = await importEntry(checkout, 'belay-agent/postgres')
const { createRuntime, SqliteStore } = await importEntry(checkout, 'belay-agent/session')
const { LocalFileSystemRuntime } = await importEntry(checkout, 'belay-agent/snapshot')
const { scriptedModel } = await importEntry(checkout, 'belay-agent/testing')
const { workspaceTools } = await importEntry(checkout, 'belay-agent/tools')

const PROJECT = {
  '.gitignore': '*.log\n.env\n',
  '.env': 'MODE=old\n',
  'notes.txt': 'one\ntwo\nthree\nfour\nfive\n',
  'old.txt': 'No longer needed.\r\n',
  'run.sh': 'echo run\n',
  'src/main.js': 'export const answer = 41\n',
}

const call = (name, args) => ({ calls: [{ name, args }] })
const write = (path, content) => call('write', { path, content })
const edit = (path, oldText, newText) => call('edit', { path, oldText, newText })
const shell = (command) => call('shell', { command })
const die = () => process.kill(process.pid, 'SIGKILL')
const worktreeOf = (id) => join(root, 'worktrees', id)

/** The replies of the next turn. A sub-agent takes its own from the same list. */
let replies = []
const model = scriptedModel(() => replies.shift() ?? 'Done.')
const helper = agentTool(new Agent({ model, tools: workspaceTools() }), { name: 'helper', description: 'Does a task' })
const agent = new Agent({ model, tools: [...workspaceTools(), helper] })
const dataDir = join(root, 'data')
const store = databaseUrl ? new PostgresStore(databaseUrl) : new SqliteStore(join(dataDir, 'sessions.db'))
const fileSystem = new LocalFileSystemRuntime({ root: dataDir })
const runtime = await createRuntime({ agent, store, fileSystem })

function updateExpected(change) {
  const path = join(root, 'expected.json')
  const expected = JSON.parse(readFileSync(path, 'utf8'))
  change(expected)
  writeFileSync(path, JSON.stringify(expected))
}

/** Notes how a session's files stand now, for the tests to compare with after an undo or a redo. */
function noteFiles({ id }, moment) {
  updateExpected(({ files }) => {
    files[id] = { ...files[id], [moment]: filesIn(worktreeOf(id)) }
  })
}

async function create(id, options) {
  const worktree = worktreeOf(id)
  for (const [path, content] of Object.entries(PROJECT)) {
    mkdirSync(dirname(join(worktree, path)), { recursive: true })
    writeFileSync(join(worktree, path), content)
  }
  const session = await runtime.createSession({ id, worktree, ...options })
  noteFiles(session, 'start')
  return session
}

function commitAll(cwd) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }
  const author = ['-c', 'user.name=Fixture', '-c', 'user.email=fixture@example.com']
  for (const command of ['init -q -b main --template=', 'add -A', 'commit -q -m Start']) {
    execFileSync('git', [...author, ...command.split(' ')], { cwd, env })
  }
}

/** Runs a turn whose prompt has the id `messageId`. */
async function turn(session, messageId, input, ...script) {
  replies = script
  const { status, error, messages } = await (await session.prompt(input, { id: messageId })).result
  const calls = messages.flatMap(({ parts }) => parts).filter(({ type }) => type === 'tool')
  const failed = calls.find(({ status }) => status !== 'succeeded')
  if (status !== 'completed' || failed) throw error ?? new Error(`A turn went wrong: ${JSON.stringify(failed)}`)
  if ((await session.info()).worktree) noteFiles(session, messageId)
}

async function withTwoTurns(id) {
  const session = await create(id)
  await turn(session, 'turn-1', 'Fix the answer', edit('src/main.js', '41', '42'))
  const tidy = shell('rm old.txt; chmod 755 run.sh; echo new > new.txt')
  await turn(session, 'turn-2', 'Tidy up', edit('notes.txt', 'two', 'TWO'), tidy)
  return session
}

const STAGES = {
  async ordinary() {
    const metadata = { user: 'u1', plan: { seats: 3, tags: ['é', 'a\\b'] } }
    const history = await create('history', { title: 'Four turns', metadata })
    commitAll(worktreeOf('history'))
    const first = { reasoning: 'The answer is off by one.', text: 'Fixing it.', ...edit('src/main.js', '41', '42') }
    await turn(history, 'turn-1', 'Fix the answer', first, write('docs/né.md', 'Größe ✓\n'), edit('.env', 'old', 'new'))
    const tidy = shell('rm old.txt; chmod 755 run.sh; ln -s notes.txt link; mkdir empty; echo built > build.log')
    await turn(history, 'turn-2', 'Tidy up', tidy, shell("printf '\\000\\377\\001' > data.bin"))
    const delegate = call('helper', { prompt: 'Edit the notes' })
    await turn(history, 'turn-3', 'Delegate', delegate, edit('notes.txt', 'two', 'TWO'), 'Edited.')

    const undone = await withTwoTurns('undone')
    await undone.revert({ messageId: 'turn-2' })
    // Moving the boundary makes the pending undo one of two steps.
    await undone.revert({ messageId: 'turn-1' })

    // The snapshots so far are packed. The later ones stay loose.
    await runtime.gc()
    await turn(history, 'turn-4', 'Add a line', shell('echo six >> notes.txt'))
    await history.setPermissionMode('accept-edits')
    const fork = await history.fork({ messageId: 'turn-4' })
    updateExpected((expected) => Object.assign(expected, { forkId: fork.id }))

    const files = await withTwoTurns('undone-files')
    writeFileSync(join(worktreeOf(files.id), 'notes.txt'), 'one\nby hand\nthree\nfour\nfive\n')
    noteFiles(files, 'edited')
    await files.revert({ messageId: 'turn-2', only: 'files', onConflict: 'skip' })

    const conversation = await withTwoTurns('undone-conversation')
    await conversation.revert({ messageId: 'turn-2', only: 'conversation' })

    const chat = await runtime.createSession({ id: 'chat' })
    const file = { type: 'file', mediaType: 'text/plain', data: btoa('Attached.'), filename: 'a.txt' }
    await turn(chat, 'turn-1', [{ type: 'text', text: 'Read this \u0000 \ud800' }, file], 'It is short.')
    await turn(chat, 'turn-2', 'Thanks', 'You are welcome.')
    replies = ['They shared a short file.']
    await chat.compact()
  },

  async 'crashed-turn'() {
    const session = await create('crashed-turn')
    await turn(session, 'turn-1', 'Fix the answer', edit('src/main.js', '41', '42'))
    const printed = new Promise((callback) => runtime.events.subscribeCallback({ types: ['tool-update'], callback }))
    const command = shell('rm old.txt; echo half > half.txt; echo working; sleep 60')
    replies = [edit('notes.txt', 'two', 'TWO'), { calls: [...command.calls, ...write('never.txt', 'Never.').calls] }]
    await session.prompt('Build it', { id: 'turn-2' })
    await printed
    await session.prompt('Then test it', { id: 'turn-3', whenBusy: 'queue' })
    die()
  },

  async 'crashed-undo'() {
    const session = await withTwoTurns('crashed-undo')
    const run = fileSystem.run.bind(fileSystem)
    // The process dies when two of the undo's four files are written.
    fileSystem.run = (target, operation, ...args) =>
      operation === 'apply' ? run(target, operation, args[0].slice(0, 2)).then(die) : run(target, operation, ...args)
    await session.revert({ messageId: 'turn-2' })
  },

  async read() {
    const [stored, shown] = [{}, {}]
    for (const { info, lease } of (await store.list()).records) {
      stored[info.id] = await readStored(store, info.id)
      // Opening a crashed session would recover it.
      if (!lease) shown[info.id] = await readShown(await runtime.openSession(info.id), stored[info.id].events)
    }
    const [turn, undo] = [await store.get('crashed-turn'), await store.get('crashed-undo')]
    if (!turn.turn || !turn.baselines || !undo.journal) throw new Error('A crash did not leave its work half done.')
    updateExpected((expected) => Object.assign(expected, { stored, shown }))
  },
}

await STAGES[stage]()
await runtime.close()
await Promise.all([store.close(), fileSystem.close()])
