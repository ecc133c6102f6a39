// What sessions cost: a stored step, opening a long session, a stop from another process, and sitting idle.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent, defineTool } from '../src/exports/core.ts'
import { createRuntime, SqliteStore } from '../src/exports/session.ts'
import { scriptedModel } from '../src/exports/testing.ts'
import { median, printTable, printTarget, printTimings, quantile, sample, time } from './support.ts'

const STEPS = 2_050
const WINDOW = 100
const WARM_UP_STEPS = 600

const parameters = { type: 'object' } as const
const echo = defineTool({ name: 'echo', description: 'Echo', parameters, execute: () => 'output '.repeat(70) })
const quiet = new Agent({ model: scriptedModel(() => ({ hold: true })) })

const open = (path: string, agent = quiet) => createRuntime({ agent, store: new SqliteStore({ path }) })
const mean = (values: number[]): number => values.reduce((sum, value) => sum + value) / values.length
/** Comparable between processes. */
const clock = (): number => Number(process.hrtime.bigint()) / 1e6

/**
 * Runs a long turn without a store and one with, a step of each in turn, so that both meet the same load and the same
 * length of history. Returns what each step took longer with the store.
 */
async function addedPerStep(path: string, id: string, count: number): Promise<number[]> {
  const took: [number[], number[]] = [[], []]
  let handOver = (): void => {}
  const agentFor = (steps: number[]): Agent => {
    let since: number | undefined
    const model = scriptedModel(async () => {
      if (since !== undefined) steps.push(performance.now() - since)
      await new Promise<void>((resolve) => {
        setImmediate(handOver)
        handOver = resolve
      })
      since = performance.now()
      return steps.length < count ? { text: ['Working.'], calls: [{ name: 'echo' }] } : 'Done.'
    })
    return new Agent({ model, tools: [echo], maxSteps: count + 1, contextWindow: 1e9 })
  }
  const runtime = await open(path, agentFor(took[1]))
  const stored = await (await runtime.createSession({ id })).prompt('Go.')
  const runs = [stored, agentFor(took[0]).run('Go.')]
  for (const { status, error } of await Promise.all(runs.map((run) => run.result.finally(() => handOver())))) {
    if (status !== 'completed') throw error ?? new Error(`A run ended as ${status}.`)
  }
  await runtime.close()
  return took[1].map((ms, step) => ms - (took[0][step] ?? Number.NaN))
}

async function steps(path: string): Promise<void> {
  await addedPerStep(path, 'steps-0', WARM_UP_STEPS)
  const all = await addedPerStep(path, 'steps-1', STEPS)
  const [early, late] = [all.slice(0, WINDOW), all.slice(-WINDOW)]
  printTimings('Added to a tool step by the SQLite store', {
    'steps 1 to 100': early,
    'steps 1,951 to 2,050': late,
    all,
  })
  printTarget('storing adds under 1 ms a step', `mean ${mean(all).toFixed(2)} ms`, mean(all) < 1)
  const ratio = median(late) / median(early)
  printTarget('step 2,000 costs what step 20 does, within 25%', `${ratio.toFixed(2)} times`, ratio < 1.25)
}

async function opening(path: string): Promise<void> {
  const store = new SqliteStore({ path })
  const record = await store.get('steps-0')
  if (!record) throw new Error('The session of the first measurement is missing.')
  const messages = [...(await store.messages('steps-0')), ...(await store.messages('steps-1'))]
  let parts = 0
  const enough = messages.findIndex((message) => {
    parts += message.parts.length
    return parts >= 10_000
  })
  if (enough < 0) throw new Error(`There are only ${parts} parts.`)
  await store.create({ ...record, info: { ...record.info, id: 'long' } }, messages.slice(0, enough + 1))
  await store.close()
  const read = async (): Promise<void> => {
    const runtime = await open(path)
    await (await runtime.openSession('long')).messages()
    await runtime.close()
  }
  const samples = await sample({ open: () => time(read) }, { rounds: 10 })
  printTimings(`Opening the file and reading a session of ${parts} parts`, samples)
  printTarget('it opens in under 200 ms', `median ${median(samples.open).toFixed(0)} ms`, median(samples.open) < 200)
}

/** The other process: runs a turn each time it is told to, and says when that ended. */
async function runTurns(path: string): Promise<void> {
  const runtime = await open(path)
  const session = await runtime.createSession({ id: 'stopped' })
  process.on('disconnect', () => runtime.close())
  process.on('message', async () => {
    const run = await session.prompt('Go.')
    process.send?.('running')
    await run.result
    process.send?.(clock())
  })
  process.send?.('ready')
}

async function stopping(path: string): Promise<void> {
  const child = fork(new URL(import.meta.url), [path])
  await once(child, 'message')
  const runtime = await open(path)
  const session = await runtime.openSession('stopped')
  const stop = async (): Promise<number> => {
    child.send('go')
    await once(child, 'message')
    await sleep(Math.random() * 40)
    const start = clock()
    const [[ended]] = await Promise.all([once(child, 'message'), session.stop('force')])
    return ended - start
  }
  const samples = await sample({ stop }, { rounds: 30, warmup: 1 })
  child.disconnect()
  await runtime.close()
  printTimings("From a stop to the end of another process's run", samples)
  const p95 = quantile(samples.stop, 0.95)
  printTarget('it takes effect in under 100 ms', `p95 ${p95.toFixed(0)} ms`, p95 < 100)
}

/** In percent of one core. The least of several seconds, as garbage from earlier work is collected in some. */
async function cpu(): Promise<number> {
  const second = async (): Promise<number> => {
    const before = process.cpuUsage()
    await sleep(1_000)
    const { user, system } = process.cpuUsage(before)
    return (user + system) / 10_000
  }
  return Math.min(...(await sample({ second }, { rounds: 3 })).second)
}

async function idling(path: string): Promise<void> {
  const store = new SqliteStore({ path })
  const runtime = await createRuntime({ agent: new Agent({ model: scriptedModel(() => 'Hello.') }), store })
  const none = await cpu()
  const sessions = await Promise.all(Array.from({ length: 1_000 }, () => runtime.createSession()))
  for (const session of sessions) await (await session.prompt('Hello.')).result
  const idle = await cpu()
  const watching: number[] = []
  for (const some of [sessions.slice(0, 1), sessions.slice(1)]) {
    for (const { id } of some) store.watch(id, () => {})
    watching.push(await cpu())
  }
  await runtime.close()
  await store.close()
  const rows = { none, '1,000 idle': idle, '1 watched': watching[0], '1,000 watched': watching[1] }
  console.log('\nCPU while nothing runs\n')
  printTable(Object.entries(rows).map(([sessions, used]) => ({ sessions, '% of a core': used?.toFixed(2) ?? '' })))
  printTarget('1,000 idle sessions add under 0.1% of a core', `${(idle - none).toFixed(2)}%`, idle - none < 0.1)
}

if (process.argv[2]) await runTurns(process.argv[2])
else {
  const dir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
  try {
    for (const measure of [steps, opening, stopping, idling]) await measure(join(dir, 'sessions.db'))
  } finally {
    rmSync(dir, { recursive: true, force: true })
  }
}
