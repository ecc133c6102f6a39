// Abort 100 ms into a 5 s tool that ignores its signal. Settling early means leaving that tool running.
import { setTimeout as sleep } from 'node:timers/promises'
import { now } from '../mock-server.mjs'
import { during, load, type Scenario } from './kit.ts'

export const measure: Scenario = async (target) => {
  const started = Promise.withResolvers<void>()
  function execute() {
    started.resolve()
    return sleep(5000, 'late')
  }
  const bench = await load(target, [{ name: 'deaf', execute }])
  const { run, settled } = bench.start({ batches: [[{ name: 'deaf' }]] })
  await during(run, started.promise)
  await sleep(100)
  const abortedAt = now()
  run.abort()
  return { 'abort to settled, ms': (await settled) - abortedAt }
}
