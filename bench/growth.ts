// Whether a long session costs what a short one does, and how much a streamed reply writes.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { LanguageModelV3, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { createClient } from '../src/exports/client.ts'
import { Agent, defineTool } from '../src/exports/core.ts'
import { createApp } from '../src/exports/server.ts'
import { createRuntime, SqliteStore } from '../src/exports/session.ts'
import { scriptedModel } from '../src/exports/testing.ts'
import { textOf } from '../src/messages/index.ts'
import { median, printTable, printTarget, sample } from './support.ts'

const SIZES = [2_000, 20_000] as const
const PAGE = 60
/** One sample is the CPU time of this many repeats, since a single one is too short to measure. */
const REPEATS = 10

const REPLY_BYTES = [200_000, 2_000_000]
/** Deltas are as long as tokens: 1 to 7 characters, and 4 on average. */
const LONGEST_DELTA = 7
/** Far faster than any model, so that the longer reply takes 20 s. */
const BYTES_PER_SECOND = 100_000
const TICK_MS = 10

async function cpuMs(work: () => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage()
  for (let count = 0; count < REPEATS; count++) await work()
  const { user, system } = process.cpuUsage(before)
  return (user + system) / 1_000 / REPEATS
}

async function longSessions(dataDir: string): Promise<void> {
  const parameters = { type: 'object' } as const
  const echo = defineTool({ name: 'echo', description: 'Echo', parameters, execute: () => 'output '.repeat(70) })
  const model = scriptedModel(({ prompt, tools }) =>
    !tools || prompt.at(-1)?.role === 'tool' ? { text: ['Done. '.repeat(50)] } : { calls: [{ name: 'echo' }] },
  )
  const store = new SqliteStore(join(dataDir, 'sessions.db'))
  const runtime = await createRuntime({ agent: new Agent({ model, tools: [echo] }), store, dataDir })
  const app = createApp({ runtime, token: 'bench' })
  const client = createClient({ baseUrl: 'http://localhost', token: 'bench', fetch: app.request })

  const { messages: sampleTurn } = await (await (await runtime.createSession()).prompt('Go.')).result
  for (const size of SIZES) {
    const session = await runtime.createSession({ id: String(size) })
    const messages = Array.from({ length: size }, (_, at) => sampleTurn[at % sampleTurn.length] ?? [])
      .flat()
      .map((message, at) => ({ ...message, id: `old_${at}` }))
    await store.update(session.id, (record) => ({ record, messages }))
    await session.compact()
  }

  const measures: Record<string, (id: string) => Promise<unknown>> = {
    async 'a turn with one call, after compaction'(id) {
      const run = await (await runtime.openSession(id)).prompt('Go.', { messages: 'turn' })
      const { status, error } = await run.result
      if (status !== 'completed') throw error
    },
    async 'the latest page, over HTTP'(id) {
      const { messages } = await client.messagePage(id, { limit: PAGE })
      if (messages.length !== PAGE) throw new Error(`The page has ${messages.length} messages.`)
    },
    async 'connecting to the tail, over HTTP'(id) {
      for await (const event of client.events(id, { tail: PAGE })) {
        if (event.type === 'session.messages' && event.messages.length >= PAGE) return
        throw new Error(`The events began with ${event.type}.`)
      }
    },
  }
  const rows = []
  for (const [name, measure] of Object.entries(measures)) {
    const at = (size: number) => () => cpuMs(() => measure(String(size)))
    const samples = await sample({ short: at(SIZES[0]), long: at(SIZES[1]) }, { rounds: 15, warmup: 3 })
    rows.push({ name, short: median(samples.short), long: median(samples.long) })
  }
  await runtime.close()
  await store.close()

  console.log('\nMilliseconds of CPU, by the number of messages\n')
  printTable(rows.map(({ name, short, long }) => ({ '': name, '2,000': short.toFixed(2), '20,000': long.toFixed(2) })))
  for (const { name, short, long } of rows) {
    printTarget(`${name} costs at most 1.3 times as much`, `${(long / short).toFixed(2)} times`, long / short <= 1.3)
  }
}

/** Streams a reply of `bytes` in token-sized deltas, at an even pace. */
function pacedModel(bytes: number): LanguageModelV3 {
  const text = Array.from({ length: bytes / 8 }, (_, at) => `${String(at).padStart(7, 'w')} `).join('')
  const deltas: string[] = []
  for (let at = 0; at < bytes; at += deltas.at(-1)?.length ?? 0) {
    deltas.push(text.slice(at, at + 1 + (deltas.length % LONGEST_DELTA)))
  }
  async function doStream(): Promise<{ stream: ReadableStream<LanguageModelV3StreamPart> }> {
    const { stream: ending } = await scriptedModel([{}]).doStream({ prompt: [] })
    const begun = performance.now()
    let [next, sent] = [0, 0]
    const stream = new ReadableStream<LanguageModelV3StreamPart>({
      async pull(output) {
        await sleep(TICK_MS)
        const due = ((performance.now() - begun) / 1_000) * BYTES_PER_SECOND
        for (let delta = deltas[next]; delta && sent < due; delta = deltas[++next]) {
          output.enqueue({ type: 'text-delta', id: 'text', delta })
          sent += delta.length
        }
        if (next < deltas.length) return
        for await (const part of ending) output.enqueue(part)
        output.close()
      },
    })
    return { stream }
  }
  return { ...scriptedModel([]), doStream }
}

/** All that this process has passed to `write` and its relatives. */
function bytesWritten(): number {
  return Number(/wchar: (\d+)/.exec(readFileSync('/proc/self/io', 'utf8'))?.[1])
}

async function streamedReply(dataDir: string, bytes: number): Promise<void> {
  const agent = new Agent({ model: pacedModel(bytes), modelOptions: { maxOutputTokens: bytes } })
  const first = await createRuntime({ agent, dataDir })
  const { id } = await first.createSession()
  // Closing empties the log, so that the work of making the database is not counted.
  await first.close()
  const runtime = await createRuntime({ agent, dataDir })
  const session = await runtime.openSession(id)
  const before = bytesWritten()
  await (await session.prompt('Go.')).result
  const inTurn = (bytesWritten() - before) / bytes
  const [, reply] = await session.messages()
  if (!reply || textOf(reply).length !== bytes) throw new Error('The reply was not stored whole.')
  await runtime.close()
  const inAll = (bytesWritten() - before) / bytes
  const measured = `${inAll.toFixed(2)} times, of which ${inTurn.toFixed(2)} before SQLite folds its log into the file`
  printTarget(`a reply of ${bytes / 1e6} MB writes at most 5 times its size`, measured, inAll <= 5)
}

const dir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
try {
  await longSessions(join(dir, 'long'))
  for (const bytes of REPLY_BYTES) await streamedReply(join(dir, String(bytes)), bytes)
} finally {
  rmSync(dir, { recursive: true, force: true })
}
