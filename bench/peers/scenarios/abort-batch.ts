// Abort three parallel tools after one has finished, then continue the conversation.
import { setTimeout as sleep } from 'node:timers/promises'
import { textOf } from '../mock-server.mjs'
import type { Tool } from '../types.ts'
import { accepted, during, load, type Scenario } from './kit.ts'

const RESULT = 'finished-before-abort'

export const measure: Scenario = async (target) => {
  const allStarted = Promise.withResolvers<void>()
  let started = 0
  const tool = (name: string, ms: number, result: string): Tool => ({
    name,
    execute(_args, signal) {
      if (++started === 3) allStarted.resolve()
      return sleep(ms, result, { signal })
    },
  })
  // The quick one is in the middle, so keeping only a finished prefix of the batch does not pass.
  const tools = [tool('slow_a', 5000, 'late'), tool('quick', 0, RESULT), tool('slow_b', 5000, 'late')]
  const bench = await load(target, tools)
  const { run, settled } = bench.start({ batches: [tools.map(({ name }) => ({ name }))] })
  await during(run, allStarted.promise)
  await sleep(200)
  run.abort()
  await settled

  const next = await bench.followUp(run)
  return {
    'finished result in next request': !!next?.messages.some((m) => m.role === 'tool' && textOf(m).includes(RESULT)),
    'next request accepted': accepted(next),
  }
}
