import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

test('10,000 runs on one long-lived signal leave no listener, timer or handle', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['test/agent/fixtures/many-runs.mjs'])
  const { before, ...after } = JSON.parse(stdout)
  expect(before).not.toContain('Timeout')
  expect(after).toEqual({ statuses: { completed: 6_000, aborted: 4_000 }, listeners: 0, resources: before })
})
