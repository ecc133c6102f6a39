// Whether ten times the work costs no more than ten times as much. The model is scripted, so the cost is Belay's own.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Agent, defineTool } from 'belay-agent'
import { createRuntime } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { median, printTable, printTarget, sample, time } from './support.ts'

const print = defineTool({
  name: 'print',
  description: 'Prints',
  parameters: { type: 'object' },
  execute({ lines = 0 }, { update }) {
    for (let line = 0; line < Number(lines); line++) update(`${'x'.repeat(99)}\n`)
    return 'printed'
  },
})

async function read(agent: Agent): Promise<void> {
  const run = agent.run('Go')
  for await (const _ of run);
  const { status, error } = await run.result
  if (status !== 'completed') throw error ?? new Error(`A run ended as ${status}.`)
}

function steps(count: number): Promise<void> {
  let left = count
  const model = scriptedModel(() => (left-- > 0 ? { calls: [{ name: 'print' }] } : 'Done'))
  return read(new Agent({ model, tools: [print], maxSteps: count + 1 }))
}

function deltas(count: number): Promise<void> {
  const model = scriptedModel([{ text: Array(count).fill('word ') }])
  // Without a limit of its own, a reply of this length is cut off as one that never ends.
  return read(new Agent({ model, modelOptions: { maxOutputTokens: count } }))
}

async function sessions(count: number): Promise<void> {
  const dataDir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
  const runtime = await createRuntime({ agent: new Agent({ model: scriptedModel(() => 'Hello there') }), dataDir })
  await Promise.all(
    Array.from({ length: count }, async () => (await (await runtime.createSession()).prompt('Go')).result),
  )
  await runtime.close()
  rmSync(dataDir, { recursive: true })
}

const CASES: Record<string, [usual: number, work: (size: number) => Promise<void>]> = {
  steps: [200, steps],
  deltas: [20_000, deltas],
  'lines of tool output': [
    20_000,
    (lines) =>
      read(
        new Agent({ model: scriptedModel([{ calls: [{ name: 'print', args: { lines } }] }, 'Done']), tools: [print] }),
      ),
  ],
  'sessions at once': [100, sessions],
}

const rows = []
for (const [name, [size, work]] of Object.entries(CASES)) {
  const { usual, tenfold } = await sample(
    { usual: () => time(() => work(size)), tenfold: () => time(() => work(10 * size)) },
    { rounds: 15, warmup: 1 },
  )
  const each = (samples: number[], count: number): string => ((1000 * median(samples)) / count).toFixed(1)
  rows.push({
    work: name,
    usual: size,
    'µs each': each(usual, size),
    'µs each, at ten times': each(tenfold, 10 * size),
    growth: (median(tenfold) / median(usual)).toFixed(1),
  })
}
printTable(rows)
for (const { work, growth } of rows)
  printTarget(`ten times the ${work} cost at most ten times as much`, `${growth} times`, Number(growth) <= 10)
