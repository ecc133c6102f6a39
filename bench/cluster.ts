// Real API nodes and workers on private Postgres and Temporal servers, with a model on loopback. Run `npx tsc` first.
import { EventEmitter, once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Connection, WorkflowClient } from '@temporalio/client'
import pg from 'pg'
import { startBelay, startPostgres, startTemporal } from '../scripts/services.mjs'
import { createClient } from '../src/exports/client.ts'
import { PostgresStore } from '../src/exports/postgres.ts'
import { connectRuntime } from '../src/exports/temporal.ts'
import { type MockRequest, serveMock } from '../test/support/mock/server.ts'
import { median, printTable, printTarget, printTimings, quantile, time } from './support.ts'

const STOPS = 200
const TURNS = 100
const AT_ONCE = 16
const OPEN_RUNS = 100
const SLOW = { turns: 32, concurrency: 4, replyMs: 1_000 }

type Node = Awaited<ReturnType<typeof startBelay>>

// The services end with the process only if it exits by itself.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

const arrivals = new EventEmitter()
const mock = await serveMock('openai-compatible', (request) => {
  arrivals.emit('request', request)
  if (request.text.includes('SLOW')) {
    setTimeout(() => request.release(), SLOW.replyMs)
    return { text: 'Done', hold: true }
  }
  return request.text.includes('HOLD') ? { text: 'Thinking', hold: true } : 'Done'
})
const [postgres, temporal] = await Promise.all([startPostgres(), startTemporal()])
const folder = mkdtempSync(join(tmpdir(), 'belay-bench-'))
const worktree = mkdtempSync(join(folder, 'project-'))
const env = { PATH: process.env.PATH, BELAY_DATABASE_URL: postgres.url, BELAY_DATA_DIR: join(folder, 'data') }
const flags = ['--temporal', temporal.address, '--cwd', worktree]
const model = ['--model', `openai-compatible/${mock.modelId}`, '--base-url', mock.url]
const store = new PostgresStore(postgres.url)
const nodeA = await connectRuntime({ store, address: temporal.address })
const server = await startBelay(['serve', '--port', '0', '--token', 'token', ...flags], env)
const nodeB = createClient({ baseUrl: server.line, token: 'token' })
const database = new pg.Pool({ connectionString: postgres.url })
const workflows = new WorkflowClient({ connection: Connection.lazy({ address: temporal.address }) })
const workers = new Set<Node>()

async function addWorker(...more: string[]): Promise<Node> {
  const worker = await startBelay(['worker', '--patience-ms', '0', ...flags, ...model, ...more], env)
  workers.add(worker)
  return worker
}

const nextRequest = async (): Promise<MockRequest> => (await once(arrivals, 'request'))[0]

/** A turn that is in the middle of its model's reply. */
async function streaming() {
  const session = await nodeA.createSession({ worktree })
  const [request, run] = await Promise.all([nextRequest(), session.prompt('HOLD')])
  for await (const { type } of session.events()) if (type === 'text-delta') break
  return { session, request, run }
}

async function stopOnce(): Promise<number> {
  const { session, request, run } = await streaming()
  const start = performance.now()
  await nodeB.stop(session.id)
  const { at } = await request.closed
  await run.result
  return at - start
}

/** Writes the stop with no notification, so that only Temporal can tell the worker before its next renewal. */
async function stopByBackstop(): Promise<number> {
  const { session, request, run } = await streaming()
  const start = performance.now()
  const set = `jsonb_set(json::jsonb, '{turn,stop}', '{"mode":"auto","cause":{"source":"user"}}')`
  await database.query(`update belay_sessions set json = ${set} where id = $1`, [session.id])
  await workflows.getHandle(session.id).signal('nudge')
  const { at } = await request.closed
  await run.result
  return at - start
}

async function turnsPerSecond(prompt = 'Go', turns = TURNS): Promise<number> {
  let left = turns
  const loop = async (): Promise<void> => {
    while (left-- > 0) {
      const { status, error } = await (await (await nodeA.createSession({ worktree })).prompt(prompt)).result
      if (status !== 'completed') throw error ?? new Error(`A turn ended ${status}.`)
    }
  }
  return turns / ((await time(() => Promise.all(Array.from({ length: AT_ONCE }, loop)))) / 1000)
}

/** With a slow model and few places on each worker, the workers are the limit, and not this machine. */
async function turnsPerSecondWith(count: number): Promise<number> {
  const exits = [...workers].map(({ child }) => child.kill('SIGTERM') && once(child, 'exit'))
  workers.clear()
  await Promise.all(exits)
  while (workers.size < count) await addWorker('--concurrency', String(SLOW.concurrency))
  return turnsPerSecond('SLOW', SLOW.turns)
}

/** From the signal until another worker asks the model. */
async function failOver(signal: NodeJS.Signals): Promise<number> {
  while (workers.size < 2) await addWorker()
  const { session } = await streaming()
  const pid = (await store.get(session.id))?.lease?.holder.pid
  const worker = [...workers].find(({ child }) => child.pid === pid) as Node
  const ms = await time(() => worker.child.kill(signal) && nextRequest())
  worker.child.kill('SIGKILL')
  workers.delete(worker)
  await session.stop('force')
  return ms
}

/** Linux only: resident memory in MB, and processor time in ms. */
function useOf({ child }: Node): { mb: number; cpuMs: number } {
  const stat = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? []
  return { mb: Number(stat[21]) / 256, cpuMs: (Number(stat[11]) + Number(stat[12])) * 10 }
}

try {
  const first = await addWorker()
  const stops: number[] = []
  for (let round = -10; round < STOPS; round++) stops.push(await stopOnce())
  stops.splice(0, 10)
  const unheard: number[] = []
  while (unheard.length < 5) unheard.push(await stopByBackstop())
  printTimings('From a stop request on another node to the closing of the model stream', {
    'by NOTIFY': stops,
    'by Temporal alone': unheard,
  })
  const [p50, p99] = [median(stops), quantile(stops, 0.99)]
  printTarget('under 25 ms at the median', `${p50.toFixed(1)} ms`, p50 < 25)
  printTarget('under 100 ms at the 99th percentile', `${p99.toFixed(1)} ms`, p99 < 100)

  const before = useOf(first)
  const one = await turnsPerSecond()
  const after = useOf(first)
  const open = []
  while (open.length < OPEN_RUNS) {
    const session = await nodeA.createSession({ worktree })
    open.push((await Promise.all([nextRequest(), session.prompt('HOLD')]))[1])
  }
  const full = useOf(first)
  await sleep(10_000)
  const waited = useOf(first)
  for (const run of open) run.stop()
  await Promise.all(open.map(({ result }) => result))
  await addWorker()
  await turnsPerSecond()
  const two = await turnsPerSecond()
  console.log(`\nTurns of one step, ${AT_ONCE} at once\n`)
  printTable([
    { measure: 'turns a second, one worker', value: one.toFixed(1) },
    { measure: 'turns a second, two workers', value: two.toFixed(1) },
    { measure: "worker's processor ms a turn", value: ((after.cpuMs - before.cpuMs) / TURNS).toFixed(1) },
    { measure: "worker's MB after those turns", value: after.mb.toFixed(0) },
    { measure: `worker's MB with ${OPEN_RUNS} open runs`, value: waited.mb.toFixed(0) },
    { measure: 'its processor ms a second with them', value: ((waited.cpuMs - full.cpuMs) / 10).toFixed(0) },
    { measure: "API node's MB", value: useOf(server).mb.toFixed(0) },
  ])

  const failovers: Record<string, number[]> = { SIGTERM: [], SIGKILL: [], SIGSTOP: [] }
  for (const [signal, samples] of Object.entries(failovers)) {
    while (samples.length < 2) samples.push(await failOver(signal as NodeJS.Signals))
  }
  printTimings('From a signal to a worker until another asks the model', failovers)

  const slow = []
  for (const count of [1, 2])
    slow.push({ workers: count, 'turns a second': (await turnsPerSecondWith(count)).toFixed(1) })
  console.log(`\nTurns whose reply takes ${SLOW.replyMs} ms, with --concurrency ${SLOW.concurrency}\n`)
  printTable(slow)
} finally {
  for (const { child } of [server, ...workers]) child.kill('SIGKILL')
  await nodeA.close()
  await Promise.all([store.close(), database.end(), workflows.connection.close()])
  await Promise.all([mock.close(), postgres.close(), temporal.close()])
  rmSync(folder, { recursive: true, force: true })
}
