// Which descendants of the runtime's own shell tool outlive an abort, or the death of the host?
import { fork } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { now } from '../mock-server.mjs'
import { eventually, load, type Sample, type Scenario, type Target } from './kit.ts'
import { createTree, KINDS, LIFETIME_S } from './shell-tree.ts'

const SETTLE_MS = 15_000
/** Time to finish killing, counted from the run settling or the host dying. */
const GRACE_MS = 3000

async function trial({ url, module }: Target, stop: 'abort' | 'kill') {
  const tree = createTree()
  const expiry = now() + LIFETIME_S * 1000
  const host = fork(new URL('shell-host.ts', import.meta.url), [url, module, tree.command])
  const settled = new Promise<number>((resolve) => host.once('message', resolve))
  try {
    if (!(await eventually(() => tree.alive().length === KINDS.length, 9000))) {
      throw new Error(`only ${tree.alive().length} of ${KINDS.length} descendants started`)
    }
    await sleep(200)
    const stoppedAt = now()
    if (stop === 'kill') host.kill('SIGKILL')
    else host.send('abort')
    const settledAt = stop === 'abort' ? await Promise.race([settled, sleep(SETTLE_MS)]) : undefined

    await eventually(() => tree.alive().length === 0, GRACE_MS)
    if (now() > expiry) throw new Error('too slow: descendants may have expired by themselves')
    return { survivors: tree.alive(), settleMs: settledAt ? settledAt - stoppedAt : `over ${SETTLE_MS}` }
  } finally {
    host.kill('SIGKILL')
    tree.cleanUp()
  }
}

export const measure: Scenario = async (target): Promise<Sample> => {
  const { adapter } = await load(target)
  if (!adapter.shellTool || process.platform !== 'linux') return {}
  const aborted = await trial(target, 'abort')
  const killed = await trial(target, 'kill')
  return {
    'abort to settled, ms': aborted.settleMs,
    'survivors of 8 after abort': aborted.survivors.length,
    'which survive abort': aborted.survivors.length === KINDS.length ? 'all' : aborted.survivors.join(', ') || 'none',
    'survivors of 8 after host SIGKILL': killed.survivors.length,
  }
}
