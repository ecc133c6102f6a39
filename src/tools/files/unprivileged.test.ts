import { chmodSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { callTool, scratchDir } from '../../../test/support/scratch.ts'
import { writeTool } from './write.ts'

const write = writeTool()

// Root may write anything. This cannot be taken back, so these tests have a file, and thus a process, of their own.
if (process.getuid?.() === 0) process.setuid('nobody')

test('write leaves a read-only file alone', async () => {
  const dir = scratchDir({ f: 'old' })
  chmodSync(join(dir, 'f'), 0o444)
  await expect(callTool(write, dir, { path: 'f', content: 'new' })).rejects.toThrow('permission denied')
  expect(readFileSync(join(dir, 'f'), 'utf8')).toBe('old')
})
