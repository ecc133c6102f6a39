import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { expect, onTestFinished, test } from 'vitest'
import { HAS_LOG } from '../../../test/support/recording.ts'
import { isRunning } from '../../../test/support/scratch.ts'

test.runIf(HAS_LOG)("another thread's child is no orphan", async () => {
  const { reapOrphans } = await import('./children.ts')
  // The thread blocks, so its child stays there to be reaped.
  const program = `
    require('node:worker_threads').parentPort.postMessage(require('node:child_process').spawn('true').pid)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)`
  const worker = new Worker(program, { eval: true })
  onTestFinished(() => worker.terminate())
  const [pid] = await once(worker, 'message')
  await expect.poll(() => isRunning(pid)).toBe(false)
  reapOrphans(() => false)
  expect(existsSync(`/proc/${pid}`)).toBe(true)
})
