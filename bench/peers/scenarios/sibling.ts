// One of three parallel tools throws. This records a policy: neither answer is wrong in itself.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Tool } from '../types.ts'
import { load, type Scenario } from './kit.ts'

export const measure: Scenario = async (target) => {
  const wasAborted: Promise<boolean>[] = []
  const sibling = (name: string): Tool => ({
    name,
    execute(_args, signal) {
      const work = sleep(500, 'ok', { signal })
      wasAborted.push(work.then(() => false).catch(() => true))
      return work
    },
  })
  const failing: Tool = { name: 'failing', execute: () => sleep(100).then(() => Promise.reject(new Error('boom'))) }
  const tools = [sibling('a'), failing, sibling('b')]
  const bench = await load(target, tools)
  const { settled, requests } = bench.start({ batches: [tools.map(({ name }) => ({ name }))] })
  await settled

  if (wasAborted.length !== 2) throw new Error(`${wasAborted.length} of 2 siblings ran`)
  return {
    'others aborted': (await Promise.all(wasAborted)).every(Boolean),
    'run goes on': (await requests())[1]?.status === 200,
  }
}
