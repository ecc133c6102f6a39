// The time from an abort in mid-stream to a settled run, beside a bare fetch. Build first, then: npx tsx bench/abort.ts
import { strictEqual } from 'node:assert'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { createAnthropic } from '@ai-sdk/anthropic'
import { Agent } from 'belay-agent'
import { serveMock } from '../test/support/mock/server.ts'
import { median, printTarget, printTimings, sample, time } from './support.ts'

const TEXT = 'The reply so far'

/** Aborts once the client has gone quiet, waiting for more of the stream. */
async function timeAbort(controller: AbortController, settled: Promise<unknown>): Promise<number> {
  await sleep(2)
  return time(() => {
    controller.abort()
    return settled
  })
}

async function abortFetch(url: string): Promise<number> {
  const controller = new AbortController()
  const body = JSON.stringify({ messages: [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }] })
  const response = await fetch(`${url}/messages`, { method: 'POST', body, signal: controller.signal })
  const reader = response.body?.getReader()
  if (!response.ok || !reader) throw new Error(`The server answered ${response.status}.`)
  await reader.read()
  const drain = async (): Promise<void> => {
    while (!(await reader.read()).done);
  }
  return timeAbort(
    controller,
    drain().catch(() => {}),
  )
}

async function abortRun(agent: Agent): Promise<number> {
  const controller = new AbortController()
  const run = agent.run('Hi', { signal: controller.signal })
  for await (const event of run) if (event.type === 'text-delta') break
  const elapsed = await timeAbort(controller, run.result)
  const { status, text } = await run.result
  strictEqual(`${status}: ${text}`, `aborted: ${TEXT}`)
  return elapsed
}

if (process.send) {
  const mock = await serveMock('anthropic', () => ({ text: TEXT, hold: true }))
  process.once('disconnect', mock.close).send(mock.url)
} else {
  // In its own process, so that the server's work is not counted.
  const server = fork(new URL(import.meta.url))
  const [url] = await once(server, 'message')
  const agent = new Agent({ model: createAnthropic({ baseURL: url, apiKey: 'none' })('claude-sonnet-4-5') })
  const samples = await sample(
    { fetch: () => abortFetch(url), belay: () => abortRun(agent) },
    { rounds: 300, warmup: 30 },
  )
  server.disconnect()

  const extra = median(samples.belay) - median(samples.fetch)
  printTimings('Abort to settled, in mid-stream', samples)
  printTarget('within 1 ms of a bare fetch', `${extra.toFixed(2)} ms more at the median`, extra <= 1)
}
