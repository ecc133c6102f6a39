import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { callTool, scratchDir } from '../../test/support/scratch.ts'
import { workspaceTools } from './index.ts'

const tools = workspaceTools({ only: ['read', 'write', 'edit', 'glob', 'grep'] })
const [read, write, edit, glob, grep] = tools
const args = { content: 'x', oldText: 'outside', newText: 'x', pattern: '.*' }

function linkedTree() {
  const dir = scratchDir({ 'tree/f': 'inside', 'tree/..dots': 'dots', 'tree-2/f': 'outside' })
  const links = { file: '../tree-2/f', folder: '../tree-2', dangling: '../tree-2/new', chain: 'dangling' }
  for (const [name, target] of Object.entries({ ...links, near: 'f', loop: 'loop', detour: 'missing/../detour' })) {
    symlinkSync(target, join(dir, 'tree', name))
  }
  return { dir, tree: join(dir, 'tree'), other: join(dir, 'tree-2') }
}

describe.each(tools)('$name', (tool) => {
  test('refuses every path that leads out of the worktree', async () => {
    const { tree, other } = linkedTree()
    const paths = ['..', '../tree-2/f', join(other, 'f'), 'file', 'folder/f', 'folder/a/b', 'dangling', 'chain', '~/f']
    for (const path of paths) {
      await expect(callTool(tool, tree, { ...args, path }), path).rejects.toMatchObject({ code: 'outside-worktree' })
    }
    expect(readdirSync(other)).toEqual(['f'])
    expect(readFileSync(join(other, 'f'), 'utf8')).toBe('outside')
  })

  test.each([
    ['loop', 'symlink-loop'],
    ['detour/under', 'symlink-loop'],
    ['f/under', 'not-a-folder'],
  ])('explains the path %s', async (path, code) => {
    await expect(callTool(tool, linkedTree().tree, { ...args, path })).rejects.toMatchObject({ code })
  })
})

test('searches do not follow links out of the worktree', async () => {
  const { tree } = linkedTree()
  expect((await callTool(grep, tree, { pattern: 'side' })).content).toBe('f:1:inside')
  expect((await callTool(glob, tree, { pattern: '**' })).content).toBe('..dots\nf')
})

test('an edit through a link inside the worktree changes its target and keeps the link', async () => {
  const { tree } = linkedTree()
  await callTool(edit, tree, { path: 'near', oldText: 'in', newText: 'be' })
  expect(readlinkSync(join(tree, 'near'))).toBe('f')
  expect(readFileSync(join(tree, 'f'), 'utf8')).toBe('beside')
})

test('a write through a dangling link lands where the system would put it', async () => {
  const dir = scratchDir({ 'deep/er/f': '', new: 'bystander' })
  symlinkSync('deep/er', join(dir, 'short'))
  symlinkSync('short/../new', join(dir, 'link'))
  await callTool(write, dir, { path: 'link', content: 'x' })
  expect(readFileSync(join(dir, 'new'), 'utf8')).toBe('bystander')
  expect(readFileSync(join(dir, 'link'), 'utf8')).toBe('x')
})

test('a worktree that is itself a link takes absolute paths, and names that start with dots', async () => {
  const { dir, tree } = linkedTree()
  symlinkSync(tree, join(dir, 'alias'))
  expect((await callTool(read, join(dir, 'alias'), { path: join(dir, 'alias/..dots') })).content).toBe('1\tdots')
})

test('a named pipe is refused and not waited for', async () => {
  const dir = scratchDir()
  execFileSync('mkfifo', [join(dir, 'pipe')])
  for (const tool of [read, write, edit, grep]) {
    await expect(callTool(tool, dir, { ...args, path: 'pipe' })).rejects.toMatchObject({ code: 'not-a-file' })
  }
})

test('write makes no file of a path that ends in a slash', async () => {
  const dir = scratchDir()
  await expect(callTool(write, dir, { path: 'new/', content: '' })).rejects.toMatchObject({ code: 'not-a-file' })
  expect(readdirSync(dir)).toEqual([])
})
