import { copyFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'libsql'
import { expect, onTestFinished, test } from 'vitest'
import { scratchDir } from '../../../test/support/scratch.ts'
import { newRecord } from '../../record/index.ts'
import { SqliteStore } from '../index.ts'
import { Checkpoints, LOG_BYTES } from './checkpoints.ts'
import { connect } from './driver.ts'

const MEGABYTE = 'x'.repeat(2 ** 20)

async function opened(path = join(scratchDir(), 'db')) {
  const store = new SqliteStore(path)
  onTestFinished(() => store.close())
  if (!(await store.get('s'))) await store.create(newRecord({ id: 's' }))
  const add = (id) => store.update('s', (record) => ({ record, messages: [{ id, text: MEGABYTE }] }))
  return { path, store, add }
}

test('a busy store folds its log into the file, and after closing the file alone has every write', async () => {
  const { path, store, add } = await opened()
  let count = 0
  while (statSync(path).size < LOG_BYTES / 2 && count < 500) await add(`m${count++}`)
  expect(count).toBeLessThan(500)
  await add(`m${count++}`)
  await store.close()

  copyFileSync(path, `${path}.copy`)
  expect(await (await opened(`${path}.copy`)).store.messages('s')).toHaveLength(count)
})

test('a checkpoint waits for the write lock, as one beside a writer can corrupt the file', async () => {
  const { path, add } = await opened()
  await add('m')
  const writer = connect(path, 'rw')
  await writer.introspection.getTables()
  const other = new Database(path)
  other.exec('begin immediate')
  const transact = writer.raw.transact.bind(writer.raw)
  const asked = new Promise((resolve) => {
    writer.raw.transact = (work) => Promise.all([transact(work), resolve()])
  })
  const checkpoints = new Checkpoints(path, writer.raw, [])
  checkpoints.noteWrite()
  const closed = checkpoints.close()
  await asked
  expect(statSync(path).size).toBeLessThan(MEGABYTE.length)
  other.exec('commit')
  await closed
  expect(statSync(path).size).toBeGreaterThan(MEGABYTE.length)
  await writer.destroy()
})
