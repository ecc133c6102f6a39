// What turns cost while they wait for durable approvals.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent, defineTool } from '../src/exports/core.ts'
import { createRuntime } from '../src/exports/session.ts'
import { scriptedModel } from '../src/exports/testing.ts'
import { printTable, printTarget, sample } from './support.ts'

const TURNS = 10_000
/** These come before the first measurement, since V8 goes on compiling for the first few thousand. */
const WARM_UP = 5_000
const AT_ONCE = 50

let refunds = 0
const parameters = { type: 'object' } as const
const refund = defineTool({ name: 'refund', description: 'Refunds', parameters, execute: () => `Refund ${++refunds}` })
const model = scriptedModel(({ prompt }) =>
  prompt.at(-1)?.role === 'tool' ? 'Done.' : { calls: [{ name: 'refund' }] },
)
const dataDir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
const runtime = await createRuntime({
  agent: new Agent({ model, tools: [refund], permissions: { durable: true } }),
  dataDir,
})

async function park(from: number, count: number): Promise<void> {
  const one = async (id: number): Promise<void> => {
    const { status } = await (await (await runtime.createSession({ id: String(id) })).prompt('Refund it.')).result
    if (status !== 'waiting') throw new Error(`A turn ended as ${status}.`)
  }
  for (let at = from; at < from + count; at += AT_ONCE) {
    await Promise.all(Array.from({ length: AT_ONCE }, (_, offset) => one(at + offset)))
  }
}

/** CPU is in percent of a core, and the least of three seconds, since garbage from earlier work is collected in some. */
async function measure(): Promise<{ cpu: number; heapMb: number; handles: number }> {
  const second = async (): Promise<number> => {
    const before = process.cpuUsage()
    await sleep(1_000)
    const { user, system } = process.cpuUsage(before)
    return (user + system) / 10_000
  }
  const cpu = Math.min(...(await sample({ second }, { rounds: 3 })).second)
  globalThis.gc?.()
  return { cpu, heapMb: process.memoryUsage().heapUsed / 1e6, handles: process.getActiveResourcesInfo().length }
}

try {
  await park(0, WARM_UP)
  const few = await measure()
  await park(WARM_UP, TURNS)
  const many = await measure()
  const session = await runtime.openSession(String(TURNS))
  const [pending] = await session.pendingPermissions()
  const { status } = await (await session.replyPermission(pending?.requestId ?? '', { reply: 'allow' })).result
  if (status !== 'completed' || refunds !== 1) throw new Error(`An answer ended in ${status} and ${refunds} refunds.`)

  const rows = Object.entries({ [WARM_UP]: few, [WARM_UP + TURNS]: many })
  console.log('\nA runtime on SQLite while its turns wait\n')
  printTable(
    rows.map(([turns, { cpu, heapMb, handles }]) => ({
      turns,
      '% of a core': cpu.toFixed(2),
      'heap MB': heapMb.toFixed(1),
      'timers and handles': handles,
    })),
  )
  const [cpu, heap] = [many.cpu - few.cpu, many.heapMb / few.heapMb]
  printTarget(
    '10,000 waiting turns add under 0.1% of a core, and no timer',
    `${cpu.toFixed(2)}%`,
    cpu < 0.1 && many.handles <= few.handles,
  )
  printTarget('they add under 2% to the heap', `${heap.toFixed(3)} times`, heap < 1.02)
} finally {
  await runtime.close()
  rmSync(dataDir, { recursive: true, force: true })
}
