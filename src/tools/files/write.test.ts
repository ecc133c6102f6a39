import { chmodSync, readdirSync, readFileSync, statSync, watch, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { callTool, scratchDir } from '../../../test/support/scratch.ts'
import { Scope } from '../../scope/index.ts'
import { digestOf, localWorkspace } from '../../workspace/index.ts'
import { writeTool } from './write.ts'

const write = writeTool()

test('write makes a file and its folders', async () => {
  const dir = scratchDir()
  expect((await callTool(write, dir, { path: 'a/b/c.txt', content: 'é' })).content).toBe('Created a/b/c.txt.')
  expect(readFileSync(join(dir, 'a/b/c.txt'), 'utf8')).toBe('é')
})

test('write keeps the mode, BOM and CRLF of the file that it replaces', async () => {
  const dir = scratchDir({ f: '\uFEFFa\r\nb\r\n' })
  chmodSync(join(dir, 'f'), 0o776)
  await callTool(write, dir, { path: 'f', content: 'c\nd' })
  expect(readFileSync(join(dir, 'f'), 'utf8')).toBe('\uFEFFc\r\nd')
  expect(statSync(join(dir, 'f')).mode & 0o777).toBe(0o776)
})

test('write leaves a file that is not UTF-8 alone', async () => {
  const dir = scratchDir({ f: Buffer.from('café', 'latin1') })
  await expect(callTool(write, dir, { path: 'f', content: 'x' })).rejects.toMatchObject({ code: 'not-utf8' })
  expect(readFileSync(join(dir, 'f'), 'latin1')).toBe('café')
})

test('a stop in mid-write leaves the old file and no draft', async () => {
  const dir = scratchDir({ f: 'old' })
  const scope = new Scope()
  const watcher = watch(dir, () => scope.stop('force', { source: 'user' }))
  onTestFinished(() => watcher.close())
  const writing = callTool(write, dir, { path: 'f', content: 'x'.repeat(4_000_000) }, { scope })
  await expect(writing).rejects.toMatchObject({ name: 'AbortError' })
  expect(readdirSync(dir)).toEqual(['f'])
  expect(readFileSync(join(dir, 'f'), 'utf8')).toBe('old')
})

test('a reader sees the old content or the new, and nothing between', async () => {
  const dir = scratchDir({ f: 'old' })
  const sizes = new Set()
  let done = false
  const writing = callTool(write, dir, { path: 'f', content: 'x'.repeat(4_000_000) }).finally(() => (done = true))
  do {
    await new Promise(setImmediate)
    sizes.add(statSync(join(dir, 'f')).size)
  } while (!done)
  await writing
  expect([...sizes]).toEqual([3, 4_000_000])
})

test('a change is refused if someone has saved the file since it was planned', async () => {
  const dir = scratchDir({ f: 'old' })
  const request = { worktree: dir, path: 'f', edit: { content: 'new' } }
  const { path, before = '' } = await localWorkspace.changeFile({ ...request, dryRun: true })
  writeFileSync(join(dir, 'f'), 'by hand')
  const changed = await localWorkspace.changeFile({ ...request, expect: { path, digest: digestOf(before) } })
  expect([before, changed.isDone]).toEqual(['old', false])
  expect(readFileSync(join(dir, 'f'), 'utf8')).toBe('by hand')
})
