import { existsSync, renameSync, symlinkSync } from 'node:fs'
import { devNull } from 'node:os'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { SqliteStore } from '../../src/exports/session.ts'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { callsIn } from '../../src/messages/index.ts'
import { bothWays, COMPARED } from '../support/recording.ts'
import { tool, until } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { COMMITTED, edit, shell, startProject, treeOf, write } from './support.ts'

const SECRET = 'TOKEN=s3cret-of-the-only-copy\n'
const PROJECT = {
  '.gitignore': '.env\ndata/\nnode_modules/\n',
  '.env': SECRET,
  'data/uploads/a.png': 'image',
  'data/users.csv': 'id\n1\n',
  'node_modules/left-pad/index.js': 'pad',
  'package-lock.json': '{}',
  'main.js': 'main',
}
const readEnv = (more = {}) => ({ name: 'read', args: { path: '.env', ...more } })
const withoutGit = (tree) => Object.fromEntries(Object.entries(tree).filter(([path]) => !path.startsWith('.git/')))
const limitedTo = (limits, more = {}) => ({
  fileSystem: new LocalFileSystemRuntime({ root: scratchDir(), limits, ...more }),
})

bothWays('ignored files', (way) => {
  test.each([
    'mv .env .env.old',
    'rm -rf data/uploads/*; : > data/users.csv',
    'git clean -fdx -e node_modules',
    'rm .gitignore; echo more >> .env; mkdir data/new',
    'echo main.js >> .gitignore; git rm -q --cached main.js; echo x >> main.js',
  ])('come back after %s, and go again on redo', async (command) => {
    const { session, turn, tree, sh } = await startProject(PROJECT, way)
    sh(COMMITTED)
    const before = withoutGit(tree())
    const { messageId, uncovered } = await turn(shell(command))
    const after = withoutGit(tree())
    const { report } = await session.revert({ messageId })
    expect([withoutGit(tree()), report.stays, report.complete, uncovered]).toEqual([before, [], true, undefined])
    await session.unrevert()
    expect(withoutGit(tree())).toEqual(after)
  })

  test('never show their content, wherever it is moved or copied, and whatever is done to it later', async () => {
    const { runtime, session, turn, byHand, sent, read } = await startProject(PROJECT, way)
    const seen = []
    runtime.events.subscribeAllCallback((event) => seen.push(event))
    const { messageId } = await turn(shell('cp .env copy; mv .env moved'), shell('echo A=1 >> copy; echo B=2 >> moved'))
    await turn(shell('mv moved .env; rm .gitignore'), shell('sed -i s/TOKEN/KEY/ .env'))
    byHand('copy', read('copy').replace('A=1', 'A=mine'))
    seen.push(await session.diff(), await session.diff(messageId), await session.previewRevert({ messageId }))
    seen.push(await session.revert({ messageId, onConflict: 'overwrite' }), await session.trash(), await session.log())
    await turn()
    expect(JSON.stringify([seen, await session.messages()]) + sent()).not.toContain('s3cret')
    expect(JSON.stringify(seen)).toContain(`Private file (${SECRET.length + 4} bytes)`)
    expect(JSON.stringify(seen)).toContain(`+++ /dev/null\\nPrivate file (${SECRET.length} bytes)`)
    expect([read('.env'), sent()]).toEqual([SECRET, expect.stringContaining('cp .env copy')])
  })

  test.each([
    'echo B=2 >> .env; mv .env copy',
    'sed -i s/A=1/A=2/ .env; cp .env copy',
    'mv .env main.js; seq 9 >> main.js; mv main.js copy',
  ])('stay private when one command edits and then moves or copies them: %s', async (command) => {
    const { session, turn } = await startProject({ ...PROJECT, '.env': `${SECRET}A=1\n` }, way)
    await turn(shell(`${command}; echo open > other`))
    await turn(shell('echo C=3 >> copy'))
    const seen = JSON.stringify([await session.diff(), await session.messages()])
    expect([seen.includes('s3cret'), seen.includes('+open')]).toEqual([false, true])
  })

  test('that a build has copied from source do not hide a source that is edited and renamed', async () => {
    const { session, turn } = await startProject({ ...PROJECT, 'main.js': 'a\nb\n', 'data/main.js': 'a\nb\n' }, way)
    await turn(shell('echo c >> main.js; mv main.js next.js; rm data/main.js; cp next.js data'))
    expect((await session.diff()).find(({ file }) => file === 'next.js').patch).toContain('+c')
  })

  test.each([
    ['written over', [write('.env', 'MODE=b\n')]],
    ['edited', [edit('.env', 'MODE=a', 'MODE=b')]],
    ['read in part and edited', [readEnv({ limit: 1 }), edit('.env', 'MODE=a', 'MODE=b')]],
    ['copied and written over', [shell('cp .env copy'), write('copy', 'MODE=b\n')]],
    ['edited through a link', [shell('ln -s .env link'), edit('link', 'MODE=a', 'MODE=b')]],
  ])('show only what the model sent when they are %s', async (_, steps) => {
    const { runtime, session, turn, sent } = await startProject({ ...PROJECT, '.env': `MODE=a\n${SECRET}` }, way)
    const seen = []
    runtime.events.subscribeAllCallback((event) => seen.push(event))
    const { messageId, messages } = await turn(...steps)
    expect(callsIn(messages).at(-1).details).toMatchObject({
      private: true,
      patch: expect.stringContaining('+MODE=b\n'),
    })
    seen.push(messages, await session.diff(), await session.revert({ messageId }), sent())
    expect(JSON.stringify(seen)).not.toContain('s3cret')
  })

  test('are private even if only the global ignore file names them', async () => {
    vi.stubEnv('GIT_CONFIG_GLOBAL', devNull).stubEnv('XDG_CONFIG_HOME', scratchDir({ 'git/ignore': '.envrc' }))
    onTestFinished(() => void vi.unstubAllEnvs())
    const { session, turn } = await startProject({ '.envrc': SECRET }, way)
    await turn(shell('mv .envrc moved'))
    expect(await session.diff()).toMatchObject([{ private: true }, { private: true }])
  })

  test('that a build has copied from source do not hide the diffs of that source', async () => {
    const { session, turn } = await startProject({ ...PROJECT, 'data/main.js': 'main' }, way)
    const { messageId } = await turn(shell('cp main.js other.js; echo 2 >> main.js'))
    expect((await session.diff(messageId)).map((diff) => diff.private)).toEqual([undefined, undefined])
  })
})

describe('ignored files that file tools change', () => {
  test("show a file tool's own change, but neither another tool's nor a person's lines in a conflict", async () => {
    const put = tool('put', () => project.byHand('data/key', SECRET) ?? '', { writes: () => ['data/key'] })
    const project = await startProject({ ...PROJECT, '.env': 'MODE=a\n' }, { tools: [put] })
    const { messageId } = await project.turn(readEnv(), edit('.env', 'a', 'b'), { name: 'put' })
    expect(await project.session.diff(messageId)).toMatchObject([
      { file: '.env', patch: expect.stringContaining('+MODE=b') },
      { file: 'data/key', private: true, patch: expect.not.stringContaining('s3cret') },
    ])
    project.byHand('.env', SECRET)
    const preview = await project.session.previewRevert({ messageId })
    expect([preview.conflicts, JSON.stringify(preview).includes('s3cret')]).toEqual([['.env'], false])
  })

  test('that the model wrote itself are shown, through further edits', async () => {
    const { session, turn } = await startProject(PROJECT)
    await turn(write('data/new', 'A=1\nB=1\n'), edit('data/new', 'A=1', 'A=2'), edit('data/new', '2', '3'))
    expect(await session.diff()).toMatchObject([{ patch: expect.stringContaining('+A=3\n+B=1\n') }])
  })

  test("keep a person's merged lines, and what a tool with declared paths moves, out of sight", async () => {
    const move = tool(
      'move',
      (_, { worktree }) => renameSync(join(worktree, '.env'), join(worktree, 'env.old')) ?? '',
      { writes: () => ['.env', 'env.old'] },
    )
    const { runtime, session, turn, byHand, read } = await startProject(
      { ...PROJECT, '.env': 'MODE=a\n' },
      { tools: [move] },
    )
    const seen = []
    runtime.events.subscribeAllCallback((event) => seen.push(event))
    const { messageId } = await turn(edit('.env', 'a', 'b'))
    byHand('.env', read('.env') + SECRET)
    expect((await session.revert({ messageId })).report.merged).toEqual(['.env'])
    await turn({ name: 'move' })
    expect([JSON.stringify([seen, await session.diff()]).includes('s3cret'), read('env.old')]).toEqual([
      false,
      `MODE=a\n${SECRET}`,
    ])
  })
})

describe('what a comparison leaves out', () => {
  test('is named as the turn ends, in the report, and to the model', async () => {
    const { session, turn, notice } = await startProject(PROJECT, COMPARED)
    const { messageId, run, uncovered } = await turn(shell('mkdir node_modules/x; echo 2 > package-lock.json'))
    const finish = await until(run, 'finish')
    expect([uncovered, finish.uncovered]).toMatchObject([[{ path: 'node_modules' }], [{ path: 'node_modules' }]])
    await expect(session.revert({ messageId, strict: true })).rejects.toMatchObject({ code: 'undo-incomplete' })
    const { report } = await session.revert({ messageId })
    expect(report).toMatchObject({
      complete: false,
      restored: ['package-lock.json'],
      stays: [{ path: 'node_modules' }],
    })
    expect(report.notes.join()).toContain('needs installing again. Run npm install.')
    expect(await notice()).toMatch(/not taken back:\n- node_modules is ignored[\s\S]*npm install/)
  })

  test('is named as not watched, even where no change was seen', async () => {
    const { session, turn } = await startProject({ ...PROJECT, 'data/cache/CACHEDIR.TAG': '' }, COMPARED)
    const { messageId } = await turn(shell('echo x > node_modules/left-pad/index.js'))
    expect((await session.previewRevert({ messageId })).notes.join()).toMatch(
      /Not watched.*node_modules\/, data\/cache\//,
    )
  })

  test.each([{ maxIgnoredFiles: 2 }, { maxIgnoredBytes: SECRET.length + 5 }])(
    'past %o is what is deepest',
    async (limits) => {
      const { session, turn, read } = await startProject(PROJECT, { ...limitedTo(limits), ...COMPARED })
      const { messageId } = await turn(
        shell('rm .env data/users.csv data/uploads/a.png; head -c 9 /dev/zero > data/uploads/a.png'),
      )
      const { report } = await session.revert({ messageId })
      expect([read('.env'), read('data/users.csv'), report.complete]).toEqual([SECRET, 'id\n1\n', false])
      expect(report.stays[0].message).toMatch(/data\/uploads.* past the size budget/)
    },
  )
})

bothWays('what is left out', (way) => {
  test('can be changed by patterns', async () => {
    const options = limitedTo({}, { ignored: { skip: ['*.csv'], cover: ['node_modules/'] } })
    const { session, turn } = await startProject(PROJECT, { ...options, ...way })
    const { messageId } = await turn(shell('echo x | tee node_modules/left-pad/index.js data/users.csv'))
    expect(await session.previewRevert({ messageId })).toMatchObject({
      restored: ['node_modules/left-pad/index.js'],
      stays: [{ path: 'data/users.csv' }],
    })
    expect(() => limitedTo({}, { ignored: { skip: 'dist' } })).toThrow('ignored.skip')
  })
})

bothWays('half of an operation', (way) => {
  test.each([
    ['a large file', 'gzip big', 'big.gz'],
    // The log saves such a folder, and so takes back both halves.
    ...(way === COMPARED
      ? [
          [
            'a folder that a tool rebuilds',
            'mv node_modules/left-pad/index.js saved.js; rm -r node_modules',
            'saved.js',
          ],
        ]
      : []),
  ])('is not taken back, where the other half was %s', async (_, command, copy) => {
    const { session, turn, tree } = await startProject(
      { ...PROJECT, big: 'x'.repeat(999) },
      { ...limitedTo({ maxFileBytes: 500 }), ...way },
    )
    const { messageId } = await turn(shell(`${command}; echo 2 > main.js`))
    const { report } = await session.revert({ messageId })
    expect([report.restored, report.stays[0], copy in tree()]).toMatchObject([
      ['main.js'],
      { path: copy, reason: 'only-copy' },
      true,
    ])
    await session.revert({ messageId, paths: [copy] })
    expect(copy in tree()).toBe(false)
  })

  test('is not taken back, where a file was moved in from outside', async () => {
    const downloads = scratchDir({ 'scan.pdf': SECRET })
    const { session, turn, read } = await startProject({}, way)
    // The first command starts the snapshot threads, so the file is well older than the second.
    await turn(shell('sleep 0.05'))
    const { messageId } = await turn(shell(`mv ${downloads}/scan.pdf .; touch -d 2001-01-01 unpacked`))
    const { report } = await session.revert({ messageId })
    expect([report.deleted, report.stays[0].reason, read('scan.pdf')]).toEqual([['unpacked'], 'only-copy', SECRET])
  })
})

bothWays('beyond the worktree', (way) => {
  test('a worktree that the agent deleted comes back, with its repository', async () => {
    const files = Object.fromEntries(
      Object.entries(PROJECT).flatMap(([path, text]) => (path.startsWith('node_') ? [] : [[`project/${path}`, text]])),
    )
    const { session, turn, tree, sh } = await startProject(files, { folder: 'project', ...way })
    sh(`${COMMITTED}; chmod 750 .`)
    const [before, log] = [withoutGit(tree()), sh('git log')]
    const { messageId } = await turn(shell('cd .. && rm -rf project'))
    expect((await session.revert({ messageId })).report.complete).toBe(true)
    expect([withoutGit(tree()), sh('git log'), sh('git status --porcelain; stat -c %a .')]).toEqual([
      before,
      log,
      '750\n',
    ])
  })

  test('changes in the rest of a monorepo are listed, and taken back on request', async () => {
    const { session, turn, sh, worktree, notice } = await startProject(
      { ...PROJECT, 'app/package.json': '{}' },
      { folder: 'app', ...way },
    )
    sh(`cd ..; ${COMMITTED}`)
    const lock = join(worktree, '../package-lock.json')
    const { messageId } = await turn(shell('echo 2 | tee package.json ../package-lock.json'))
    const { report } = await session.revert({ messageId })
    expect(report).toMatchObject({
      restored: ['package.json'],
      outside: [lock],
      stays: [{ path: lock, reason: 'outside' }],
    })
    expect(sh('git status --porcelain')).toBe(' M package-lock.json\n')
    expect((await session.revert({ messageId, outside: true })).report).toMatchObject({
      restored: [lock],
      complete: true,
    })
    expect([sh('git status --porcelain'), await notice()]).toEqual(['', expect.stringContaining('npm install')])
  })

  test('a session store inside the worktree is never taken back', async () => {
    const root = scratchDir(PROJECT)
    const store = new SqliteStore(join(root, 'data/sessions.db'))
    const { runtime } = await startProject({}, { store, ...way })
    const session = await runtime.createSession({ worktree: root })
    const run = await session.prompt(JSON.stringify([[shell('touch new')]]))
    await run.result
    expect((await session.revert({ messageId: run.messageId })).report).toMatchObject({
      restored: ['new'],
      complete: true,
    })
    await runtime.close()
    await store.close()
  })
})

describe('a worktree that has moved', () => {
  test('a worktree that a person moved is not made again', async () => {
    const { session, turn, worktree } = await startProject({ 'project/a': '1' }, { folder: 'project' })
    const { messageId } = await turn(shell('rm a'))
    renameSync(worktree, `${worktree}-2`)
    await expect(session.revert({ messageId })).rejects.toMatchObject({ code: 'worktree-missing' })
    expect(treeOf(join(worktree, '..'))).toEqual({ 'project-2': expect.any(String) })
  })

  test('after a monorepo has been moved, its changes outside the worktree are named, and not written to the old place', async () => {
    const { session, turn, sh, worktree } = await startProject(
      { 'mono/app/a': '', 'mono/lock': '1' },
      { folder: 'mono/app' },
    )
    sh(`cd ..; ${COMMITTED}`)
    const { messageId } = await turn(shell('echo 2 | tee ../lock ../new'))
    const mono = join(worktree, '..')
    renameSync(mono, `${mono}-2`)
    await session.move(`${mono}-2/app`)
    const { report } = await session.revert({ messageId, outside: true, onConflict: 'overwrite' })
    expect([existsSync(mono), report.stays.map(({ path }) => path)]).toEqual([false, [`${mono}/lock`, `${mono}/new`]])
  })

  test('a session moves with its undo even if a link was left in the old place', async () => {
    const { session, turn, worktree, read } = await startProject({ 'project/a': 'old' }, { folder: 'project' })
    const { messageId } = await turn(shell('echo new > a'))
    renameSync(worktree, `${worktree}-2`)
    symlinkSync(`${worktree}-2`, worktree)
    await session.move(`${worktree}-2`)
    await session.revert({ messageId })
    expect(read('a')).toBe('old')
  })
})

test('a file system with only the released operations gets only those, and the report says what that leaves out', async () => {
  const local = new LocalFileSystemRuntime({ root: scratchDir() })
  const asked = new Set()
  const fileSystem = {
    snapshotState: (options) => local.snapshotState(options),
    run: (target, operation, ...args) => asked.add(operation) && local.run(target, operation, ...args),
    gc: () => local.gc(),
  }
  const { session, turn, read } = await startProject(PROJECT, { fileSystem })
  const { messageId } = await turn(shell('mv .env .env.old; echo 2 > main.js'))
  const { report } = await session.revert({ messageId })
  expect([read('main.js'), read('.env.old'), await session.trash()]).toEqual(['main', SECRET, []])
  expect(report.stays.map(({ path }) => path)).toEqual(['.env.old', '.env'])
  expect(report.notes.join()).toMatch(/no trash, git's state/)
  expect([...asked].sort()).toEqual(['apply', 'baseline', 'changesSince', 'diffChanges', 'lastTree', 'planUndo'])
})

test('a subclass that overrides only run still sees every operation', async () => {
  const asked = new Set()
  class Guarded extends LocalFileSystemRuntime {
    run(target, operation, ...args) {
      asked.add(operation)
      return super.run(target, operation, ...args)
    }
  }
  const { session, turn } = await startProject({}, { fileSystem: new Guarded({ root: scratchDir() }) })
  await session.revert({ messageId: (await turn(shell('touch a'))).messageId })
  expect([...asked]).toEqual(expect.arrayContaining(['baseline', 'changesSince', 'planUndo', 'apply']))
})
