// How smooth the web chat is in Chromium while a reply streams and someone types: in a new session, and in a long one.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Agent, type Message } from 'belay-agent'
import { createApp } from 'belay-agent/server'
import { createRuntime, MemoryStore } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { chromium } from 'playwright-core'
import { listen } from '../dist/server/index.js'
import { printTarget, printTimings, quantile, sample, time } from './support.ts'

const REPLY = `Here is **what changed**, and why.\n\n- The total now rounds once.\n- Tax comes after the discount.\n\n\`\`\`ts\nconst total = round(sum(items) * rate)\n\`\`\`\n\n`

const history = (count: number): Message[] =>
  Array.from({ length: count }, (_, at) => ({
    id: `msg_${at}`,
    role: at % 2 ? 'assistant' : 'user',
    createdAt: at,
    parts: [{ id: `prt_${at}`, type: 'text', text: at % 2 ? REPLY : `Question ${at}?` }],
  }))

const dataDir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
const store = new MemoryStore()
const model = scriptedModel(() => ({ text: `${REPLY.repeat(10)}The end.`, everyMs: 20 }))
const runtime = await createRuntime({ agent: new Agent({ model, contextWindow: 1e9 }), store, dataDir })
const server = await listen(createApp({ runtime, token: 'bench' }), '127.0.0.1', 0)
const browser = await chromium.launch({
  executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  args: ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
})

const frames: Record<string, number[]> = {}

/** Notes the time between frames during one reply, and returns how long the session took to open. */
async function watch(name: string, messages: number, unfold = false): Promise<number> {
  const { id } = await runtime.createSession({ title: name })
  await store.update(id, (record) => ({ record, messages: history(messages) }))
  const page = await browser.newPage()
  await page.goto(`http://127.0.0.1:${server.port}/#token=bench`)
  const link = page.getByRole('link', { name })
  await link.waitFor()
  const opening = await time(() => link.click().then(() => page.getByText(`Question ${messages - 2}?`).waitFor()))
  const earlier = page.locator('button', { hasText: 'Show earlier messages' })
  while (unfold && (await earlier.count()) > 0) await earlier.click()

  await page.locator('textarea').fill('Go on.')
  await page.evaluate(`{
    window.times = []
    const note = (time) => times.push(time) && requestAnimationFrame(note)
    requestAnimationFrame(note)
  }`)
  const finished = runtime.events.subscribe('finish', { sessionId: id })
  await page.keyboard.press('Enter')
  await Promise.all([finished.next(), page.keyboard.type('And what about the shipping cost?', { delay: 100 })])
  const times = await page.evaluate<number[]>('times')
  frames[name] = [...(frames[name] ?? []), ...times.slice(1).map((time, at) => time - (times[at] ?? 0))]
  await page.getByText('The end.').waitFor()
  await page.close()
  await runtime.deleteSession(id)
  return opening
}

const CASES = [
  ['2 messages', 2],
  ['1,000 messages', 1_000],
  ['1,000 messages, all unfolded', 1_000, true],
] as const
const openings = await sample(
  Object.fromEntries(CASES.map(([name, messages, unfold]) => [name, () => watch(name, messages, unfold)])),
  { rounds: 3 },
)
await browser.close()
await server.drain(() => runtime.close())
rmSync(dataDir, { recursive: true })

printTimings('From the click until the session shows', openings)
printTimings('Between frames, while a reply streams and someone types', frames)
const [short = 0, ...long] = CASES.map(([name]) => quantile(frames[name] ?? [], 0.95))
const ratio = Math.max(...long) / short
printTarget(
  'at the 95th percentile, frames are as quick with 1,000 messages as with 2, within 25%',
  `${ratio.toFixed(2)} times`,
  ratio < 1.25,
)
