// Wall time of a long tool loop. It includes the mock's share, which `floor` bounds.
import { now } from '../mock-server.mjs'
import { load, type Scenario } from './kit.ts'

const STEPS = 200

export const measure: Scenario = async (target) => {
  let calls = 0
  const bench = await load(target, [{ name: 'noop', execute: async () => String(++calls) }])
  await bench.start({ loop: 20 }).run.done

  calls = 0
  const before = now()
  await bench.start({ loop: STEPS }).run.done
  const elapsed = now() - before

  if (calls !== STEPS) throw new Error(`ran ${calls} of ${STEPS} steps`)
  return { 'wall per step, ms': elapsed / STEPS }
}
