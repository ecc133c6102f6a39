// JavaScript heap held by each of many runs that are mid-stream at once.
import { setTimeout as sleep } from 'node:timers/promises'
import { during, load, type Scenario } from './kit.ts'

const RUNS = 1000

async function liveHeap() {
  for (let i = 0; i < 3; i++) {
    await sleep(100)
    if (!globalThis.gc) throw new Error('needs --expose-gc')
    globalThis.gc()
  }
  return process.memoryUsage().heapUsed
}

export const measure: Scenario = async (target) => {
  const bench = await load(target)
  await bench.start({ deltas: 100 }).run.done

  const before = await liveHeap()
  const runs = await Promise.all(
    Array.from({ length: RUNS }, async () => {
      const streaming = Promise.withResolvers<void>()
      const { run } = bench.start({ deltas: 5, hold: true }, { onDelta: () => streaming.resolve() })
      await during(run, streaming.promise)
      return run
    }),
  )
  const after = await liveHeap()

  // Fails if any run was no longer live.
  await Promise.all(runs.map((run) => during(run, sleep(0))))
  return { 'heap per live run, KiB': (after - before) / RUNS / 1024 }
}
