// Which places the log saves, which it only lists, and which it leaves alone.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { bothWays, HAS_LOG } from '../support/recording.ts'
import { scratchDir } from '../support/scratch.ts'
import { COMMITTED, shell, startProject, treeOf } from '../undo/support.ts'
import { gate } from './support.ts'

const LOGGED = { recording: 'log' }

/** The content that the open logs hold. The store's other files come and go while a turn runs. */
function loggedIn(dataDir: string): string {
  return execFileSync('sh', ['-c', 'cat snapshots/*/logs/*/*.data'], { cwd: dataDir, encoding: 'utf8' })
}

/** All that is in a data folder's files, with its git objects unpacked. It must not be in use. */
function contentOf(dataDir: string): string {
  const objectsOf = (name) =>
    execFileSync('git', ['--git-dir', join(dataDir, 'snapshots', name), 'cat-file', '--batch-all-objects', '--batch'])
  const stores = readdirSync(join(dataDir, 'snapshots')).filter((name) => /^[0-9a-f]{24}$/.test(name))
  return [...Object.values(treeOf(dataDir)), ...stores.map(objectsOf)].join()
}

describe.runIf(HAS_LOG)('in the worktree', () => {
  test('node_modules and a file of over 64 MiB come back', async () => {
    const files = { '.gitignore': 'node_modules/\n', 'node_modules/a/index.js': 'a', 'node_modules/b/index.js': 'b' }
    const { session, turn, sh } = await startProject(files, LOGGED)
    sh('echo start > large; truncate -s 65M large; echo end >> large')
    const look = () => sh('find . -type f | sort | xargs cksum; find . -type d | sort')
    const before = look()
    const { messageId } = await turn(shell('rm -r node_modules/a; echo 2 > node_modules/b/index.js; echo 2 > large'))
    expect([(await session.revert({ messageId })).report.complete, look()]).toEqual([true, before])
  })

  test('what is past the budget is named, and the rest comes back', async () => {
    const fileSystem = new LocalFileSystemRuntime({ root: scratchDir(), limits: { maxLoggedBytes: 1_500 } })
    onTestFinished(() => fileSystem.close())
    const files = { first: '1'.repeat(1_000), second: '2'.repeat(1_000), small: 'small' }
    const { session, turn, tree } = await startProject(files, { ...LOGGED, fileSystem })
    const { messageId, uncovered } = await turn(shell('rm first second small'))
    const told = [{ path: 'second', message: expect.stringContaining('budget of 1500 bytes') }]
    expect(uncovered).toMatchObject(told)
    expect((await session.revert({ messageId })).report).toMatchObject({ complete: false, stays: told })
    expect(Object.keys(tree()).sort()).toEqual(['first', 'small'])
  })
})

describe.runIf(HAS_LOG)('outside the worktree', () => {
  async function startWithHome(files) {
    const home = scratchDir(files)
    vi.stubEnv('HOME', home)
    onTestFinished(() => void vi.unstubAllEnvs())
    return { home, ...(await startProject({}, LOGGED)) }
  }

  test('changes are listed and go back on request, apart from temporary folders and caches', async () => {
    const { session, turn, home } = await startWithHome({ '.bashrc': 'old', '.cache/old': 'old', gone: 'old' })
    const temporary = scratchDir()
    const { messageId } = await turn(shell(`echo new | tee own ~/.bashrc ~/new ~/.cache/old ${temporary}/a; rm ~/gone`))
    const [outside, after] = [['.bashrc', 'gone', 'new'].map((name) => join(home, name)), treeOf(home)]
    expect((await session.revert({ messageId })).report).toMatchObject({
      restored: ['own'],
      outside,
      stays: outside.map((path) => ({ path, reason: 'outside' })),
    })
    expect(treeOf(home)).toEqual(after)

    const { report } = await session.revert({ messageId, outside: true })
    expect(report).toMatchObject({ restored: outside, complete: true })
    expect(report.notes.join()).toContain('temporary folders, caches')
    const read = (name) => readFileSync(join(home, name), 'utf8')
    expect([readdirSync(home).sort(), ['.bashrc', 'gone', '.cache/old'].map(read), readdirSync(temporary)]).toEqual([
      ['.bashrc', '.cache', 'gone'],
      ['old', 'old', 'new\n'],
      ['a'],
    ])
  })

  test("a tool's settings beside its cache are saved", async () => {
    const { session, turn, home } = await startWithHome({ '.gradle/gradle.properties': 'mine', '.gradle/caches/a': '' })
    const { messageId } = await turn(shell('echo new | tee ~/.gradle/gradle.properties ~/.gradle/caches/a'))
    const settings = join(home, '.gradle/gradle.properties')
    expect((await session.revert({ messageId, outside: true })).report.restored).toEqual([settings])
    expect(readFileSync(settings, 'utf8')).toBe('mine')
  })

  test('credentials are listed and never copied, even if their folder is moved aside', async () => {
    const files = { '.ssh/id': 'hunter2', '.netrc': 'hunter2', '.aws/keys': 'hunter2', plain: 'plain-content' }
    const { runtime, session, start, home, dataDir } = await startWithHome(files)
    const { wait, reached, open } = gate()
    const run = await start(shell(`echo more >> ~/.ssh/id; rm ~/.netrc ~/plain; mv ~/.aws ~/aws.old; ${wait}`))
    const found = (content) => ['plain-content', 'hunter2'].filter((text) => content.includes(text))
    await reached()
    expect(found(loggedIn(dataDir))).toEqual(['plain-content'])
    await open()
    await run.result

    const { report } = await session.revert({ messageId: run.messageId, outside: true })
    const lost = ['.aws/keys', '.netrc', '.ssh/id', 'aws.old/keys'].map((name) => join(home, name))
    expect([report.restored, report.uncovered.map(({ path }) => path).sort()]).toEqual([[join(home, 'plain')], lost])
    for (const { message } of report.uncovered) expect(message).toContain('may hold credentials')
    expect(readFileSync(join(home, 'aws.old/keys'), 'utf8')).toBe('hunter2')
    await runtime.close()
    expect(found(contentOf(dataDir))).toEqual(['plain-content'])
  })

  test('a file that may be the only copy of a credential is not deleted', async () => {
    const { session, turn, home } = await startWithHome({ '.netrc': 'hunter2' })
    const { messageId } = await turn(shell('cp ~/.netrc ~/saved; rm ~/.netrc'))
    const { report } = await session.revert({ messageId, outside: true })
    expect(report.stays[0]).toMatchObject({ path: join(home, 'saved'), reason: 'only-copy' })
    expect(readdirSync(home)).toEqual(['saved'])
  })
})

describe.runIf(HAS_LOG)('what cannot be taken back is named', () => {
  test.each([
    ['rm -r src', 'src/caf\uFFFD'],
    ['mv src/caf* moved', 'src/caf\uFFFD'],
    ['mv src lib', 'src/caf\uFFFD'],
  ])('a name that is not UTF-8, after %s', async (command, path) => {
    const { session, turn, sh } = await startProject({ 'src/a': 'a' }, LOGGED)
    sh(`cd src; name=$(printf 'caf\\351'); mkdir $name; echo only > $name/inner`)
    const { report } = await session.revert({ messageId: (await turn(shell(command))).messageId })
    expect([report.complete, sh('cat src/a')]).toEqual([false, 'a'])
    expect(report.uncovered).toContainEqual(expect.objectContaining({ path }))
    if (command.startsWith('mv')) expect(sh('grep -rh only .')).toBe('only\n')
  })

  test('a write through a hard link to a file elsewhere, and a pipe', async () => {
    const store = scratchDir({ a: 'old' })
    const { session, turn, sh } = await startProject({}, LOGGED)
    sh(`ln ${store}/a a; echo old > b; ln b c; mkfifo pipe`)
    const { report } = await session.revert({ messageId: (await turn(shell('echo new | tee a b; rm pipe'))).messageId })
    expect([report.complete, report.restored]).toEqual([false, ['a', 'b', 'c']])
    expect(report.uncovered.map(({ message }) => message)).toEqual([
      expect.stringMatching(/^a has hard links that are not in the worktree/),
      expect.stringMatching(/^pipe is a pipe, a socket or a device/),
    ])
  })

  test('one deleted object of Git LFS', async () => {
    const { session, turn, sh } = await startProject({ a: 'a' }, LOGGED)
    sh(`${COMMITTED}; mkdir -p .git/lfs/objects; touch .git/lfs/objects/one .git/lfs/objects/two`)
    const { report } = await session.revert({ messageId: (await turn(shell('rm .git/lfs/objects/one'))).messageId })
    expect(report).toMatchObject({ complete: false, uncovered: [{ path: '.git/lfs/objects' }] })
  })
})

bothWays('in a git folder', (way) => {
  test.each([
    ['rm -r .git/lfs', '.git/lfs'],
    ['rm .git/notes.txt', '.git/notes.txt'],
    ['echo 2 > .git/notes.txt', '.git/notes.txt'],
    ['touch .git/MINE', '.git/MINE'],
  ])('%s is named as staying', async (command, name) => {
    const { session, turn, sh } = await startProject({ a: 'a' }, way)
    sh(`${COMMITTED}; mkdir -p .git/lfs/objects; touch .git/lfs/objects/one .git/notes.txt`)
    const { report } = await session.revert({ messageId: (await turn(shell(`${command}; rm a`))).messageId })
    expect(report).toMatchObject({ complete: false, restored: ['a'] })
    expect(report.uncovered.map(({ message }) => message).join()).toContain(`${name} is no part of git's state`)
  })
})
