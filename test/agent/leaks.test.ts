import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

test('10,000 runs on one long-lived signal leave no listener, timer or handle', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['test/agent/fixtures/many-runs.mjs'])
  expect(JSON.parse(stdout)).toEqual({ statuses: { completed: 6_000, aborted: 4_000 }, listeners: 0, resources: [] })
})
