import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchDir } from '../support/scratch.ts'
import { COMMIT, gapsOf, pathsOf, picture, setUp, shell } from './support.ts'

test.each([
  [
    'files with eol, text, filter, ident and encoding attributes',
    `printf 'a\\r\\nb\\r\\n' > crlf; printf '$Id: x $\\n' > id; echo low > up; printf '\\377\\376a\\0' > wide
     printf 'crlf text eol=lf\\nid ident\\nup filter=up\\nwide working-tree-encoding=UTF-16\\n' > .gitattributes
     git init -q; git config filter.up.clean 'tr a-z A-Z'; git config core.autocrlf true; ${COMMIT}; git gc -q`,
    `printf 'c\\n' >> crlf; rm id up wide`,
  ],
  [
    'files in a nested repository, in one with no commit and in a submodule',
    `mkdir lib new; echo a > lib/a; echo n > new/n; (cd lib; ${COMMIT}); git init -q
     git -c protocol.file.allow=always submodule -q add ./lib module; git commit -qm first; git init -q new`,
    'echo b >> lib/a; rm new/n; echo b > module/a; echo c > module/c',
  ],
  ['renamed files and folders', 'mkdir -p d/e; echo a > d/e/a; echo b > b', 'mv d moved; mv b B'],
  ['a file that became a folder', 'echo a > a', 'rm a; mkdir -p a/b; echo c > a/b/c'],
  ['a folder that became a file', 'mkdir -p a/b a/empty; echo c > a/b/c', 'rm -r a; echo a > a'],
  [
    'modes',
    'mkdir -m 700 d; echo k > d/key; echo r > run; echo s > s; chmod 600 d/key; chmod 755 run; mkdir -m 2775 g',
    'rm -r d; chmod 644 run; chmod 640 s; chmod 700 g',
  ],
  ['empty folders and files', 'mkdir -p was/empty; : > nil', 'rm -r was nil; mkdir -p made/empty; : > made/nil'],
  ['links', 'echo a > a; ln -s a to-a; ln -s nowhere lost', 'rm a lost; ln -s b a; ln -sfn other to-a'],
  [
    'a rewrite that keeps size and mtime',
    'echo aaa > a; touch -t 202001010000 a',
    'echo bbb > a; touch -t 202001010000 a',
  ],
  [
    'files that git tracks in spite of a rule',
    `mkdir out; echo a > out/a; echo l > l.log; ${COMMIT}; printf 'out\\n*.log' > .gitignore`,
    'echo b > out/a; rm l.log',
  ],
  [
    'hundreds of files',
    `for i in $(seq 300); do seq $i > f$i; done; ${COMMIT}; git gc -q`,
    'for i in $(seq 300); do echo x >> f$i; done',
  ],
])('undo and redo bring back %s', async (_, start, change) => {
  const { worktree, call, undo, fsck, snapshots } = setUp(start)
  const before = picture(worktree)
  const patch = await call(change)
  const after = picture(worktree)
  expect(patch.uncovered).toEqual([])
  const plan = await undo([patch])
  expect(picture(worktree)).toEqual(before)
  fsck()
  await snapshots.gc()
  await undo([plan])
  expect(picture(worktree)).toEqual(after)
  fsck()
})

test.each([true, false])('awkward names come back (declared: %s)', async (declared) => {
  const names = [
    'a\nb',
    '"q"',
    ':c',
    '-d',
    '[id].ts',
    '*',
    '日本語',
    'e\u0301',
    '😀',
    '\uFF5E',
    'a\\b',
    ' ',
    '...',
    '__proto__',
  ]
  const { worktree, call, undo, tracker, sh, state } = setUp('echo "*.log" > .gitignore')
  for (const name of names) {
    mkdirSync(join(worktree, name))
    writeFileSync(join(worktree, name, name), name)
  }
  const before = picture(worktree)
  const gits = sh(`export GIT_DIR=${scratchDir()} GIT_WORK_TREE=.; git init -q; git add -A; git write-tree`)
  expect(await tracker.track()).toBe(gits.trim())
  const remove = () => {
    for (const name of names) rmSync(join(worktree, name), { recursive: true })
  }
  await undo([await call(remove, declared ? names : undefined)])
  expect(picture(worktree)).toEqual(before)
  sh(`git --git-dir ${state.repository} fsck`)
})

test('a name that is not UTF-8 and a pipe are reported, and break nothing', async () => {
  const { call } = setUp()
  const patch = await call(`echo a > "$(printf 'caf\\351')"; mkfifo pipe; echo b > b`)
  expect([pathsOf(patch), gapsOf(patch)]).toEqual([['b'], ['caf\uFFFD unreadable', 'pipe unreadable']])
})

test("the user's git settings, hooks and variables have no effect", async () => {
  const home = scratchDir({ excludes: 'a\n' })
  const { worktree, elsewhere, sh, fsck } = setUp(`echo a > a; echo x > x.log; ${COMMIT}; echo '*.log' > .gitignore`)
  shell(
    home,
    `printf '#!/bin/sh\\ntouch ${home}/ran' > hook; chmod +x hook; printf '[core]\\nexcludesFile=${home}/excludes\\n[pack]\\nindexVersion=1' > .gitconfig`,
  )
  sh(`git config core.fsmonitor ${home}/hook`)
  const before = picture(worktree)
  const variables = {
    HOME: home,
    GIT_CONFIG_GLOBAL: `${home}/.gitconfig`,
    GIT_DIR: `${worktree}/.git`,
    GIT_INDEX_FILE: `${home}/index`,
    GIT_OBJECT_DIRECTORY: home,
  }
  const { output } = elsewhere(
    `const hash = await tracker.track()
     for (const name of ['a', 'x.log']) (await import('node:fs')).rmSync(tracker.worktree + '/' + name)
     await snapshots.gc()
     await tracker.restore(hash)
     console.log('done')`,
    variables,
  )
  expect(await output).toBe('done')
  expect(picture(worktree)).toEqual(before)
  expect(existsSync(join(home, 'ran'))).toBe(false)
  fsck()
})

test('a commit that the call made stays, and a repository that it deleted is reported', async () => {
  const { worktree, call, undo } = setUp(`echo a > a; ${COMMIT}; git init -q inner`)
  const patch = await call('rm -rf inner; echo b > a; git commit -qam second; echo c > a; git stash -q')
  const dotGit = picture(join(worktree, '.git'))
  await undo([patch])
  expect(picture(join(worktree, '.git'))).toEqual(dotGit)
  expect(gapsOf(patch)).toEqual(['inner/.git ignored'])
})

test('nothing is written or deleted through a link', async () => {
  const outside = scratchDir({ old: 'theirs', made: 'made\n' })
  const untouched = picture(outside)
  const { worktree, call, undo, sh, tracker } = setUp('mkdir d; echo old > d/old')
  const before = picture(worktree)
  await undo([await call(`rm -r d; ln -s ${outside} d`)])
  expect(picture(worktree)).toEqual(before)

  const patch = await call('rm d/old; echo made > d/made')
  const early = await tracker.planUndo([patch])
  sh(`rm -r d; ln -s ${outside} d`)
  expect(await tracker.apply(early.changes)).toEqual({ skipped: ['d/old'] })
  expect(await tracker.planUndo([patch])).toMatchObject({ conflicts: ['d/old'], changes: [] })
  await undo([patch], 'overwrite')
  expect([picture(worktree), picture(outside)]).toEqual([before, untouched])
})

test('an ignored file is covered when declared, and reported when not', async () => {
  const { call, undo, sh } = setUp('printf ".env\\nout/\\n" > .gitignore; echo one > .env; mkdir out')
  await undo([await call('echo two > .env', ['.env'])])
  expect(sh('cat .env')).toBe('one\n')
  const patch = await call('echo three > .env; touch out/new')
  expect([pathsOf(patch), gapsOf(patch)]).toEqual([[], ['.env ignored', 'out ignored']])
})

test('a change to .gitignore makes nothing look added or deleted', async () => {
  const { worktree, call, undo, tracker, sh } = setUp(
    'printf ".env\\nout\\n" > .gitignore; mkdir out src; touch .env out/a src/a src/b',
  )
  const [before, hash] = [picture(worktree), await tracker.track()]
  const patch = await call('echo src > .gitignore; echo more >> src/b')
  expect([pathsOf(patch), gapsOf(patch)]).toEqual([['.gitignore', 'src/b'], []])
  await undo([patch])
  expect(picture(worktree)).toEqual(before)
  sh('rm .gitignore')
  await tracker.restore(hash)
  expect(picture(worktree)).toEqual(before)
})

test('ignores what git ignores, also in a subfolder of a repository', async () => {
  const top = scratchDir()
  shell(
    top,
    `git init -q; echo secret >> .git/info/exclude; printf '*.log\\r\\n/app/top\\nbuild/\\n!keep.log\\n' > .gitignore; mkdir -p app/in; echo '!build/' > app/in/.gitignore`,
  )
  const { call, sh } = setUp('', { worktree: join(top, 'app') })
  const patch = await call(
    'mkdir build in/build; touch a.log A.LOG keep.log top secret build/a in/top in/build/a in/build/b.log ../beside',
  )
  const files = patch.changes.filter(({ after }) => after?.hash).map(({ path }) => path)
  expect(files).toEqual(sh('git ls-files -o --exclude-standard -x .gitignore').trim().split('\n'))
  expect(files).toContain('in/build/a')
})

test('a worktree that the repository around it ignores is covered all the same', async () => {
  const top = scratchDir({ '.gitignore': '*', 'project/a': 'a' })
  shell(top, 'git init -q')
  expect(pathsOf(await setUp('', { worktree: join(top, 'project') }).call('rm a'))).toEqual(['a'])
})
