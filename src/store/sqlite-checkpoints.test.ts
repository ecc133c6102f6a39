import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { scratchDir } from '../../test/support/scratch.ts'
import { newRecord } from '../agent/index.ts'
import { SqliteStore } from './index.ts'

test('a busy store folds its log into the file long before SQLite would, and loses no write meanwhile', async () => {
  const path = join(scratchDir(), 'db')
  const store = new SqliteStore(path)
  onTestFinished(() => store.close())
  await store.create(newRecord({ id: 'busy', title: 'A title to look for' }))
  expect(readFileSync(path, 'latin1')).not.toContain('A title to look for')

  for (let write = 0; write < 1_200; write++) await store.update('busy', (record) => ({ record }))
  await expect.poll(() => readFileSync(path, 'latin1').includes('A title to look for'), { timeout: 20_000 }).toBe(true)
  expect((await store.get('busy')).revision).toBe(1_200)
})
