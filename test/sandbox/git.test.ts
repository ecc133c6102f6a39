import { existsSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { treeOf } from '../undo/support.ts'
import { HAS_SANDBOX, repository, sandboxed } from './support.ts'

const SUBMODULE = `mkdir lib; ${repository('lib')}; ${repository('app')}
  git -C app -c protocol.file.allow=always submodule add -q ../lib vendor/lib; git -C app commit -qm lib`

const LAYOUTS = {
  'a repository': { setUp: repository('app') },
  'a subfolder': { files: { 'app/pkg/b': '' }, setUp: repository('app'), folder: 'app/pkg' },
  'a linked worktree': { setUp: `${repository('app')}; git -C app worktree add -q ../linked`, folder: 'linked' },
  'a submodule': { setUp: SUBMODULE, folder: 'app/vendor/lib' },
}

describe.runIf(HAS_SANDBOX)('git in the sandbox', () => {
  describe.each(Object.entries(LAYOUTS))('in %s', (_, layout) => {
    test('adds, commits, checks out, stashes and cleans', async () => {
      const { run, sh, worktree } = sandboxed(true, layout)
      const output = await run(`set -e; git status --porcelain
        git checkout -qb topic; echo 1 > one; git add -A .; git commit -qm second
        echo 2 > one; echo 3 > three; git stash -qu; cat one; git stash pop -q; git clean -qfd
        git checkout -q one; git checkout -q -; git checkout -q topic; git gc -q`)
      expect(output).toBe('1\n')
      expect(sh(`cd ${worktree}; git status --porcelain; git log -1 --format=%s --name-only --relative`)).toBe(
        'second\n\none\n',
      )
    })

    test.each([
      'echo x > "$(git rev-parse --git-path hooks)/pre-commit"',
      'git config core.fsmonitor x',
      'cd "$(git rev-parse --git-common-dir)" && mv hooks old',
      'cd "$(git rev-parse --show-toplevel)" && mv .git old',
    ])('refuses: %s', async (command) => {
      const { run, home } = sandboxed(true, layout)
      const before = treeOf(home)
      expect(await run(command)).toContain("Git's hooks and config")
      expect(treeOf(home)).toEqual(before)
    })
  })

  test.each([
    ['a nested repository', `${repository('app/a/b/c/d/e')}`, 'echo x > a/b/c/d/e/.git/hooks/pre-commit'],
    ['the folder above one', `${repository('app/a/b')}`, 'mv a old'],
    ['a bare repository', 'git init -q --bare app/origin.git', 'echo x > origin.git/hooks/update'],
    ["a submodule's config", SUBMODULE, 'git -C vendor/lib config core.fsmonitor x'],
    ["a submodule's .git", SUBMODULE, 'echo "gitdir: ../x" > vendor/lib/.git'],
    [
      'a missing hooks folder',
      `${repository('app')}; rm -r app/.git/hooks`,
      'mkdir -p .git/hooks; echo x > .git/hooks/x',
    ],
    ["another worktree's commondir", LAYOUTS['a linked worktree'].setUp, 'echo x > .git/worktrees/linked/commondir'],
    [
      'core.hooksPath',
      `${repository('app')}; mkdir -p app/.husky/_; git -C app config core.hooksPath .husky/_`,
      'echo x > .husky/pre-commit',
    ],
    [
      'an included config',
      `${repository('app')}; touch app/shared; git -C app config include.path ../shared`,
      'echo x > shared',
    ],
    ['the script behind a hook', `${repository('app')}; ln -s ../../a.txt app/.git/hooks/pre-commit`, 'echo x > a.txt'],
  ])('protects %s, also one that came after the last command', async (_, setUp, command) => {
    const { run, sh, home } = sandboxed(true, { setUp: 'mkdir -p app/a/b/c/d; sleep 0.03' })
    await run('true')
    sh(setUp)
    const before = treeOf(home)
    expect(await run(command)).toContain("Git's hooks and config")
    expect(treeOf(home)).toEqual(before)
  })

  test('sets aside a commondir, which would lead git to other hooks', async () => {
    const { run, sh } = sandboxed(true, LAYOUTS['a repository'])
    expect(await run('cp -r .git other; echo ../other > .git/commondir')).toMatch(
      /protects .*commondir, and has put it back/,
    )
    expect(sh('git -C app rev-parse --git-common-dir')).toBe('.git\n')
  })

  test.each([
    ['a subfolder', 'mkdir new; git init -q new; mv new/.git .git', '.git'],
    ['a repository', 'echo "ref: refs/heads/x" > HEAD', 'HEAD'],
  ])('in %s, sets aside what would hide the checkout', async (layout, command, name) => {
    const { run, worktree } = sandboxed(true, LAYOUTS[layout])
    expect(await run(command)).toContain('has put it back')
    expect(existsSync(join(worktree, name))).toBe(false)
  })

  test('puts back a hooks folder that is a link', async () => {
    const setUp = `${repository('app')}; mv app/.git/hooks app/hooks; ln -s ../hooks app/.git/hooks`
    const { run, worktree } = sandboxed(true, { setUp })
    expect(await run('echo x > hooks/pre-commit')).toContain('Read-only')
    expect(await run('mkdir mine; ln -sfT ../mine .git/hooks')).toContain('has put it back')
    expect(readlinkSync(join(worktree, '.git/hooks'))).toBe('../hooks')
  })

  test.each(['echo "gitdir: ../other/.git" > .git', 'ln -s ../other/.git .git'])(
    'does not open another repository after: %s',
    async (command) => {
      const { run, home } = sandboxed(true, { setUp: repository('other') })
      await run(command)
      expect(await run('echo x > ../other/.git/new')).toContain('Read-only')
      expect(existsSync(join(home, 'other/.git/new'))).toBe(false)
    },
  )
})
