// Whether an agent that uses no approvals, compensations or step hooks is as quick as in an earlier version.
// That is the released one, unless a built checkout is named.
import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { importEntry } from '../test/released/checkout.mjs'
import { releasedCheckout } from '../test/released/released-code.ts'
import { median, printTable, printTarget, sample } from './support.ts'

const STEPS = 200
/** Two samples of the same code differ by about this much. */
const NOISE = 1.05

/** In a process of its own: answers each message with the microseconds of CPU that a step of one more turn took. */
async function takeTurns(checkout: string): Promise<void> {
  const { Agent } = await importEntry(checkout, 'belay-agent')
  const { createRuntime } = await importEntry(checkout, 'belay-agent/session')
  const { scriptedModel } = await importEntry(checkout, 'belay-agent/testing')
  let steps = 0
  const model = scriptedModel(() =>
    ++steps % STEPS ? { text: ['Working.'], calls: [{ name: 'echo', args: { steps } }] } : 'Done.',
  )
  const echo = {
    name: 'echo',
    description: 'Echo',
    parameters: { type: 'object' },
    execute: () => 'output '.repeat(70),
  }
  const agent = new Agent({ model, tools: [echo] })
  const dataDir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
  const runtime = await createRuntime({ agent, dataDir })
  process.on('disconnect', () => runtime.close().then(() => rmSync(dataDir, { recursive: true })))
  process.on('message', async (isStored) => {
    const before = process.cpuUsage()
    const run = isStored ? await (await runtime.createSession()).prompt('Go.') : agent.run('Go.')
    const { status } = await run.result
    if (status !== 'completed') throw new Error(`A run ended as ${status}.`)
    const { user, system } = process.cpuUsage(before)
    process.send?.((user + system) / STEPS)
  })
  process.send?.('ready')
}

async function compare(earlier: string): Promise<void> {
  const [old, now] = [earlier, '.'].map((checkout) => fork(new URL(import.meta.url), ['--run', checkout]))
  if (!old || !now) return
  await Promise.all([once(old, 'message'), once(now, 'message')])
  const rows = []
  for (const [name, isStored] of [
    ['without a store', false],
    ['in a session on SQLite', true],
  ] as const) {
    const turnIn = (child: ChildProcess) => async (): Promise<number> => {
      child.send(isStored)
      return (await once(child, 'message'))[0]
    }
    const samples = await sample({ old: turnIn(old), now: turnIn(now) }, { rounds: 41, warmup: 20 })
    rows.push({ name, earlier: median(samples.old), now: median(samples.now) })
  }
  for (const child of [old, now]) child.disconnect()
  console.log('\nMicroseconds of CPU for a step with one call\n')
  printTable(rows.map(({ name, earlier, now }) => ({ '': name, earlier: earlier.toFixed(0), now: now.toFixed(0) })))
  for (const { name, earlier, now } of rows) {
    printTarget(`a step ${name} is no slower`, `${(now / earlier).toFixed(2)} times`, now / earlier <= NOISE)
  }
}

const [first, second = '.'] = process.argv.slice(2)
await (first === '--run' ? takeTurns(second) : compare(first ?? releasedCheckout()))
