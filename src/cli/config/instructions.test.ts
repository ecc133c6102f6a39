import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { scratchDir } from '../../../test/support/scratch.ts'
import { instructionsFor } from './instructions.ts'

async function read(files, folder, { links = {}, sandbox = undefined } = {}) {
  const top = scratchDir(files)
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(top, path))
  const said = vi.spyOn(console, 'error').mockImplementation(() => {})
  onTestFinished(() => said.mockRestore())
  const found = await instructionsFor(join(top, folder), sandbox)
  return { files: found.map(({ name, text }) => `${name}: ${text}`), said: said.mock.calls.join('\n') }
}

const TREE = {
  'AGENTS.md': 'above',
  'app/AGENTS.md': 'root',
  'app/CLAUDE.md': 'second choice',
  'app/a/CLAUDE.md': 'middle',
  'app/a/b/AGENTS.md': 'near',
  'app/a/b/c/AGENTS.md': 'below',
}
const ALL = ['../../AGENTS.md: root', '../CLAUDE.md: middle', 'AGENTS.md: near']

test.each([
  ['a repository', { 'app/.git/HEAD': '' }, ALL],
  ['a linked worktree', { 'app/.git': 'gitdir: ../main/.git/worktrees/app' }, ALL],
  ['a submodule', { 'app/.git/HEAD': '', 'app/a/.git': 'gitdir: ../.git/modules/a' }, ALL.slice(1)],
  ['no repository', { 'app/.git/stray': '' }, ALL.slice(2)],
])('in %s, the files are read from the root down', async (_, git, expected) => {
  for (const sandbox of [undefined, {}]) {
    expect((await read({ ...TREE, ...git }, 'app/a/b', { sandbox })).files).toEqual(expected)
  }
})

test('a file that several links lead to is read once', async () => {
  const links = { 'AGENTS.md': 'CLAUDE.md', 'a/CLAUDE.md': '../AGENTS.md' }
  const { files } = await read({ '.git/HEAD': '', 'CLAUDE.md': 'once', 'a/x': '' }, 'a', { links })
  expect(files).toEqual(['CLAUDE.md: once'])
})

test.each([
  ['../secret.md', 'leads outside'],
  ['.env', 'not a document'],
  ['.git/notes.md', 'not a document'],
  ['a/private.md', 'hidden by the sandbox'],
])('a link to %s is left out, with a notice', async (target, notice) => {
  const files = { 'app/.git/HEAD': '', 'app/a/CLAUDE.md': 'fine', [join('app', target)]: 'SECRET' }
  const sandbox = notice.includes('sandbox') ? { unreadable: ['private.md'] } : undefined
  const found = await read(files, 'app/a', { links: { 'app/AGENTS.md': target }, sandbox })
  expect(found).toEqual({ files: ['CLAUDE.md: fine'], said: expect.stringContaining(notice) })
})

test('the limit holds for the total, spares a short file, and names what it cuts', async () => {
  const long = { 'AGENTS.md': 'A line\n'.repeat(50_000), 'a/AGENTS.md': '😀'.repeat(30_000) }
  const { files, said } = await read({ '.git/HEAD': '', ...long, 'a/b/AGENTS.md': 'short' }, 'a/b')
  expect(files[0]).toMatch(/A line\n\[\.\.\/\.\.\/AGENTS\.md goes on/)
  expect(files[1]).toMatch(/😀\n\[\.\.\/AGENTS\.md goes on/)
  expect(files[2]).toBe('AGENTS.md: short')
  expect(Math.floor(files.join('').length / 1000)).toBe(64)
  expect(said.match(/only the first 31,99\d characters/g)).toHaveLength(2)
})
