import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { workspaceTools } from '../../src/exports/tools.ts'
import { LocalFileSystemRuntime } from '../../src/snapshot/index.ts'
import { localWorkspace } from '../../src/workspace/index.ts'
import { withPinnedFolder } from '../../src/workspace/local/pinned.ts'
import { treeOf } from '../undo/support.ts'
import { HAS_SANDBOX, sandboxed, toolsOf } from './support.ts'

const WRITE_RULE = /\[The sandbox lets commands write only in .*unsandboxed: true/
const REFUSED = { code: 'sandbox-refused', message: expect.stringContaining('The sandbox') }

test.each([
  [{ network: ['https://example.com'] }, 'sandbox.network'],
  [{ network: ['localhost:99999'] }, 'sandbox.network'],
  [{ unreadable: ['*.pem'] }, 'no wildcard'],
  [{ writable: '~/.npm' }, 'sandbox.writable'],
  [{ writeable: [] }, 'writeable'],
  [{ ports: [80] }, 'sandbox.ports.0'],
  ['yes', 'sandbox'],
  [null, 'sandbox'],
])('the policy %j is refused', (sandbox, words) => {
  expect(() => workspaceTools({ sandbox })).toThrow(
    expect.objectContaining({ code: 'invalid-option', message: expect.stringContaining(words) }),
  )
})

describe.runIf(HAS_SANDBOX)('a sandboxed command', () => {
  test('writes in the worktree, and leaves nothing else there', async () => {
    const { run, worktree } = sandboxed()
    expect(await run('echo b > b.txt; echo out; echo error > /dev/stderr; exit 3')).toBe('out\nerror\n[Exit code 3]')
    expect(readdirSync(worktree)).toEqual(['a.txt', 'b.txt'])
  })

  test.each([
    'echo x > ../new',
    'echo x > ~/kept',
    'rm ../kept',
    'echo x > out/kept',
    'ln -s ../kept link; echo x > link',
    'mv ../kept .',
  ])('cannot write outside with: %s', async (command) => {
    const { run, home } = sandboxed(true, { files: { kept: 'kept' }, setUp: 'ln -s .. app/out' })
    expect(await run(command)).toMatch(WRITE_RULE)
    expect(readdirSync(home)).toEqual(['app', 'kept'])
    expect(readFileSync(join(home, 'kept'), 'utf8')).toBe('kept')
  })

  test('is told why an empty worktree is not empty', async () => {
    const { run } = sandboxed(true, { folder: 'empty', setUp: 'mkdir empty; git init -q upstream' })
    expect(await run('git clone ../upstream .')).toMatch(/not an empty directory.*can run in a new subfolder/s)
  })

  test('writes in what the policy lists, which is made if it is missing', async () => {
    const { run, sh } = sandboxed({ writable: ['~/.cache/tool', '../beside'] }, { files: { 'beside/b': '' } })
    expect(await run('echo 1 > ~/.cache/tool/x; echo 2 > ../beside/x')).toBe('[No output]')
    expect(sh('cat .cache/tool/x beside/x')).toBe('1\n2\n')
  })

  test('gains nothing by making a link of a writable path', async () => {
    const { run, home } = sandboxed({ writable: ['out', '~/cache', '~/cache/inner'] })
    await run('ln -sT ~ out; ln -sT ~ ~/cache/inner')
    expect(await run('echo x > ~/new')).toMatch(WRITE_RULE)
    expect(existsSync(join(home, 'new'))).toBe(false)
  })

  test('has a temporary folder that lasts between commands, and that no other sandbox sees', async () => {
    const { run, home, worktree } = sandboxed()
    const name = `note-${process.pid}`
    await run(`echo mine > $TMPDIR/${name}`)
    expect(await run(`cat /tmp/${name}`)).toBe('mine\n')
    expect(existsSync(`/tmp/${name}`)).toBe(false)
    expect(await toolsOf({ writable: [home] }, worktree).run(`cat /tmp/${name}`)).toContain('No such file')
  })

  test.each(['~/.ssh/key', '~/.netrc', '../private/key', '.env', 'link', '~/.local/share/belay/key', '~/data/key'])(
    'cannot read %s',
    async (path) => {
      const secrets = ['.ssh/key', '.netrc', 'private/key', 'app/.env', '.local/share/belay/key', 'data/key']
      const files = Object.fromEntries(secrets.map((name) => [name, 'SECRET']))
      const { run, home } = sandboxed(
        { unreadable: ['~/private', '.env'] },
        { files, setUp: 'ln -s ../.ssh/key app/link' },
      )
      await new LocalFileSystemRuntime({ root: join(home, 'data') }).close()
      const output = await run(`cat ${path}`)
      expect(output).toMatch(/Permission denied.*\[The sandbox hides /s)
      expect(output).not.toContain('SECRET')
    },
  )

  test('cannot uncover a hidden folder by moving the one above it', async () => {
    const { run } = sandboxed({ unreadable: ['config/keys'] }, { files: { 'app/config/keys/key': 'SECRET' } })
    expect(await run('mv config moved')).toContain('resource busy')
    expect(await run('cat */keys/key')).not.toContain('SECRET')
  })

  test('works in a worktree inside a hidden folder', async () => {
    const { run } = sandboxed({ unreadable: ['~'] }, { files: { diary: 'SECRET' } })
    expect(await run('echo b > b; cat a.txt b')).toBe('a\nb\n')
    expect(await run('ls ~; cat ~/diary')).not.toMatch(/SECRET|^diary/m)
  })

  test.each([
    'mkdir -p .belay; echo {} > .belay/config.json',
    'echo {} > .mcp.json',
    'rm -rf .belay .mcp.json',
    'echo {} > x; mv -T x .mcp.json; mv .belay old; rm -f x',
    'mkdir -p ~/.config/belay; echo {} > ~/.config/belay/config.json',
  ])("cannot change Belay's configuration, whether it exists or not, with: %s", async (command) => {
    const existing = { 'app/.belay/config.json': '1', 'app/.mcp.json': '2', '.config/belay/config.json': '3' }
    for (const files of [{ '.config/other': '' }, existing]) {
      const { run, home } = sandboxed({ writable: ['~/.config'] }, { files })
      const before = treeOf(home)
      expect(await run(command)).toMatch(WRITE_RULE)
      expect(treeOf(home)).toEqual(before)
    }
  })

  test('cannot change the configuration at the root of the repository, nor where a link keeps the personal one', async () => {
    const files = { '.belay/config.json': '1', 'app/dotfiles/belay.json': '2' }
    const setUp =
      'rm -rf app/.git; git init -q; mkdir -p .config/belay; ln -s ../../app/dotfiles/belay.json .config/belay/config.json'
    const { run, home } = sandboxed({ writable: ['..'] }, { files, setUp })
    await run('echo x > ../.belay/config.json; echo x > dotfiles/belay.json; echo x > ../other')
    const paths = [...Object.keys(files), 'other']
    expect(paths.map((path) => readFileSync(join(home, path), 'utf8'))).toEqual(['1', '2', 'x\n'])
  })

  test('does not run without bubblewrap, nor with one that a command could have written', async () => {
    const { run, worktree } = sandboxed(true, { setUp: 'mkdir app/bin; cp /bin/true app/bin/bwrap' })
    vi.stubEnv('PATH', join(worktree, 'bin'))
    await expect(run(': > ran')).rejects.toMatchObject({
      code: 'sandbox-unavailable',
      message: expect.stringContaining('apt install bubblewrap'),
    })
    expect(readdirSync(worktree)).toEqual(['a.txt', 'bin'])
  })

  test('does not run where bubblewrap is refused its namespaces', async () => {
    const files = { 'bin/bwrap': '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1' }
    const { run, home, worktree } = sandboxed(true, { files, setUp: 'chmod +x bin/bwrap' })
    vi.stubEnv('PATH', `${home}/bin:${process.env.PATH}`)
    await expect(run(': > ran')).rejects.toThrow(/nothing was run.*No permissions.*user namespaces/)
    expect(readdirSync(worktree)).toEqual(['a.txt'])
  })
})

describe.runIf(HAS_SANDBOX)('the file tools', () => {
  const files = { 'app/keys/key': 'SECRET a', 'app/.env': 'SECRET a', 'app/.git/config': '', 'app/.git/HEAD': '' }
  const start = () =>
    sandboxed({ unreadable: ['keys', '.env'] }, { files, setUp: 'cd app; ln -s keys k; ln -s .git g' })

  test.each(['keys/key', 'k/key', '.env', 'keys/missing'])('cannot reach %s', async (path) => {
    const { call } = start()
    const args = { path, content: '', oldText: 'a', newText: 'b', pattern: 'a' }
    for (const name of ['read', 'write', 'edit', 'glob', 'grep'])
      await expect(call(name, args)).rejects.toMatchObject(REFUSED)
  })

  test('search around what is hidden', async () => {
    const { call } = start()
    const { content } = await call('grep', { pattern: 'a' })
    expect(content).toMatch(/^a\.txt:1:a\n.*The sandbox may hide it/s)
    expect(content).not.toContain('SECRET')
    expect((await call('glob', { pattern: '**' })).content).not.toContain('keys/key')
  })

  test.each(['.git/hooks/pre-commit', 'g/config', 'new/.git/config', '.belay/config.json', '.mcp.json'])(
    'cannot write %s',
    async (path) => {
      const { call, worktree } = start()
      const before = treeOf(worktree)
      await expect(call('write', { path, content: 'x' })).rejects.toMatchObject(REFUSED)
      expect(treeOf(worktree)).toEqual(before)
    },
  )

  test('read, write and edit all else', async () => {
    const { call } = start()
    await call('write', { path: 'src/new/b.txt', content: 'one' })
    await call('edit', { path: 'src/new/b.txt', oldText: 'one', newText: 'two' })
    expect((await call('read', { path: 'src/new/b.txt' })).content).toBe('1\ttwo')
  })

  test('do not follow a link that appears after the check', async () => {
    const { home, worktree } = sandboxed(true, { files: { 'app/src/key': '', '.ssh/key': 'SECRET' } })
    const { content } = await localWorkspace.readFile({ worktree, path: 'src/key', sandbox: {} })
    renameSync(join(worktree, 'src'), join(worktree, 'old'))
    symlinkSync(join(home, '.ssh'), join(worktree, 'src'))
    await expect(content[Symbol.asyncIterator]().next()).rejects.toMatchObject({ code: 'file-changed' })
    const writing = withPinnedFolder(join(worktree, 'src/new/file'), async (path) => mkdirSync(path))
    await expect(writing).rejects.toMatchObject({ code: 'file-changed' })
    expect(readdirSync(join(home, '.ssh'))).toEqual(['key'])
  })
})
