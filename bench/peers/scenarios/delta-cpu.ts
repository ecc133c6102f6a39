// User and system CPU of the client process (all threads) over one long, unpaced stream.
import { deltaText } from '../mock-server.mjs'
import { load, type Scenario } from './kit.ts'

const DELTAS = 50_000

export const measure: Scenario = async (target) => {
  const bench = await load(target)
  await bench.start({ deltas: 2000 }).run.done

  let received = 0
  const before = process.cpuUsage()
  await bench.start({ deltas: DELTAS }, { onDelta: (text) => (received += text.length) }).run.done
  const { user, system } = process.cpuUsage(before)

  const sent = Array.from({ length: DELTAS }, (_, i) => deltaText(i)).join('').length
  if (received !== sent) throw new Error(`received ${received} of ${sent} characters`)
  return { 'CPU per delta, µs': (user + system) / DELTAS }
}
