// 500 sessions stream at once from one server process, on SQLite, and are stopped one by one over HTTP.
// Usage, after a build: npx tsx bench/server.ts [SESSIONS] [ROUNDS] [sqlite|memory] [scripted|http]
// With "memory" it runs on a MemoryStore, which shows how much of the cost is the database's. With "http" the model is
// `chatCompletions` on a mock server, and calls a tool after each reply.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { Agent, defineTool } from 'belay-agent'
import { applyEvent, type Client, createClient, type Message } from 'belay-agent/client'
import { chatCompletions } from 'belay-agent/models'
import { createApp } from 'belay-agent/server'
import { createRuntime, MemoryStore } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { listen } from '../dist/server/index.js'
import { servePacedModel } from './paced-model.ts'
import { printTable, printTarget, printTimings, quantile, time } from './support.ts'

const TOKEN = 'bench'
const DELTA_MS = 50
const STOP_EVERY_MS = 20
// A reply is short, so that a session reaches its tool call between two stops even when the server lags.
const WORDS_PER_REPLY = 20

interface Vitals {
  heapMb: number
  rssMb: number
  cpuMs: number
}

function agentOn(baseURL: string | undefined): Agent {
  if (!baseURL) {
    const text = Array.from({ length: 20_000 }, (_, index) => `w${index} `)
    return new Agent({ model: scriptedModel(() => ({ text, everyMs: DELTA_MS, hold: true })) })
  }
  const parameters = { type: 'object' } as const
  const note = defineTool({ name: 'note', description: 'Notes', parameters, readOnly: true, execute: () => 'Noted' })
  return new Agent({ model: chatCompletions({ baseURL, model: 'paced' }), tools: [note] })
}

async function server(folder: string, storage: string, baseURL: string | undefined): Promise<void> {
  const agent = agentOn(baseURL)
  const store = storage === 'memory' ? new MemoryStore() : undefined
  const runtime = await createRuntime({ agent, store, dataDir: join(folder, 'data') })
  const app = createApp({ runtime, token: TOKEN, root: join(folder, 'root') })
  process.send?.((await listen(app, '127.0.0.1', 0)).port)
  process.on('disconnect', () => runtime.close().then(() => process.exit()))
  process.on('message', async (collect) => {
    // What finalizers hold is freed only by a later collection.
    for (let pass = 0; collect && pass < 3; pass++) await sleep(50, gc?.())
    const [{ heapUsed, rss }, { user, system }] = [process.memoryUsage(), process.cpuUsage()]
    process.send?.({ heapMb: heapUsed / 2 ** 20, rssMb: rss / 2 ** 20, cpuMs: (user + system) / 1_000 })
  })
}

/** A session with a reader, which notes any event that is missing or comes twice. */
async function watched(client: Client) {
  const { id } = await client.createSession()
  const seen = { events: 0, words: 0, calls: 0, faults: 0, messages: [] as Message[] }
  const leave = new AbortController()
  const waiting = new Map<string, () => void>()
  const next = (what: string): Promise<void> => new Promise((resolve) => waiting.set(what, resolve))
  const joined = next('session.messages')
  const reading = (async () => {
    let [lastId, length] = [-1, 0]
    for await (const event of client.events(id, { signal: leave.signal })) {
      seen.events++
      if (event.id !== undefined && event.id <= lastId) seen.faults++
      lastId = event.id ?? lastId
      if (event.type === 'step-start') length = 0
      if (event.type === 'tool-end') seen.calls++
      if (event.type === 'text-delta') {
        if (event.offset !== length) seen.faults++
        length += event.text.length
        // A slow reader gets several of the model's deltas in one event.
        seen.words += event.text.split(' ').length - 1
      }
      seen.messages = applyEvent(seen.messages, event)
      waiting.get(event.type === 'session.status' ? event.status.type : event.type)?.()
    }
  })()
  await joined
  return {
    seen,
    start: () => Promise.all([next('text-delta'), client.prompt(id, { text: 'Count.' })]),
    stop: () => time(() => Promise.all([next('idle'), client.stop(id)])),
    async end() {
      const stored = await client.messages(id)
      leave.abort()
      await reading
      await client.deleteSession(id)
      return seen.faults === 0 && isDeepStrictEqual(seen.messages, stored)
    },
  }
}

async function bench(count: number, rounds: number, storage: string, way: string): Promise<void> {
  const model = way === 'http' ? await servePacedModel(DELTA_MS, WORDS_PER_REPLY) : undefined
  const folder = mkdtempSync(join(tmpdir(), 'belay-bench-'))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  mkdirSync(join(folder, 'root'))
  const child = fork(process.argv[1] ?? '', ['--server', folder, storage, model?.baseURL ?? ''], {
    execArgv: [...process.execArgv, '--expose-gc'],
  })
  const baseUrl = `http://127.0.0.1:${(await once(child, 'message'))[0]}`
  const client = createClient({ baseUrl, token: TOKEN })
  const vitals = async (collect: boolean): Promise<Vitals> => {
    child.send(collect)
    return (await once(child, 'message'))[0]
  }

  const [stops, pings, bursts, heaps]: [number[], number[], number[], number[]] = [[], [], [], []]
  const rows: Record<string, string | number>[] = []
  let wrong = 0
  for (let round = 0; round <= rounds; round++) {
    const sessions = await Promise.all(Array.from({ length: count }, () => watched(client)))
    // As in a browser, each session has connections at hand. A busy Node accepts only one new one per loop turn.
    await Promise.all([...sessions, ...sessions].map(() => client.config()))
    await Promise.all(sessions.map((session) => session.start()))
    const total = (name: 'events' | 'words' | 'calls'): number =>
      sessions.reduce((sum, { seen }) => sum + seen[name], 0)
    const counts = (): Record<string, number> => ({
      ...(model && { 'deltas sent/s': model.sent(), 'calls/s': total('calls') }),
      'deltas delivered/s': total('words'),
      'events/s': total('events'),
    })
    const [before, countsBefore, start] = [await vitals(false), counts(), performance.now()]
    // Stops keep to a timetable, however slow the answers. Each session starts again, so the load never falls.
    const samples = await Promise.all(
      sessions.map(async (session, index) => {
        await sleep(index * STOP_EVERY_MS)
        const ping = index % 5 === 0 ? time(async () => (await fetch(`${baseUrl}/healthz`)).text()) : undefined
        const stop = await session.stop()
        await session.start()
        return { stop, ping: await ping }
      }),
    )
    const ms = performance.now() - start
    const rates = Object.entries(counts()).map(([name, count]) => [
      name,
      (((count - (countsBefore[name] ?? 0)) / ms) * 1_000).toFixed(0),
    ])
    const loaded = await vitals(false)
    const burst = await Promise.all(sessions.map((session) => session.stop()))
    wrong += (await Promise.all(sessions.map((session) => session.end()))).filter((exact) => !exact).length
    const { heapMb, rssMb } = await vitals(true)
    const times = samples.map(({ stop }) => stop)
    rows.push({
      round: round || 'warm-up',
      ...Object.fromEntries(rates),
      'server CPU %': (((loaded.cpuMs - before.cpuMs) / ms) * 100).toFixed(0),
      'stop p99 ms': quantile(times, 0.99).toFixed(1),
      'heap MB after': heapMb.toFixed(1),
      'RSS MB after': rssMb.toFixed(0),
    })
    console.error(
      `Round ${round} of ${rounds}: ${Object.entries(rows.at(-1) ?? {})
        .slice(1)
        .map((cell) => cell.join(' '))
        .join(', ')}`,
    )
    if (round === 0) continue
    stops.push(...times)
    pings.push(...samples.flatMap(({ ping }) => ping ?? []))
    bursts.push(...burst)
    heaps.push(heapMb)
  }
  child.disconnect()
  await once(child, 'exit')

  const title = `${count} sessions in ${storage}, each with a delta every ${DELTA_MS} ms from a model that is ${way}`
  printTimings(title, { 'GET /healthz': pings, 'stop to idle': stops, 'stop to idle, all at once': bursts })
  console.log()
  printTable(rows)
  const [p99, growth] = [quantile(stops, 0.99), (heaps.at(-1) ?? 0) / (heaps[0] ?? 0)]
  printTarget('every reader ends with exactly what is stored', `${wrong} did not`, wrong === 0)
  const beside = `${(p99 / quantile(pings, 0.99)).toFixed(1)} times that of /healthz`
  printTarget('stop to idle under 100 ms at the 99th percentile', `${p99.toFixed(1)} ms, ${beside}`, p99 < 100)
  printTarget('the heap grows by under 5% from the first round to the last', `${growth.toFixed(3)}×`, growth < 1.05)
}

const [first = '500', second = '4', storage = 'sqlite', last = 'scripted'] = process.argv.slice(2)
await (first === '--server' ? server(second, storage, last) : bench(Number(first), Number(second), storage, last))
