// The time from a forced stop to a settled run whose processes are all dead. Linux only.
// Build first, then: npx tsx bench/kill.ts
import { deepStrictEqual } from 'node:assert'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { Agent, type Run } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'
import { alive, KINDS, reported, treeScript } from '../test/processes/tree.ts'
import { median, printTarget, printTimings, sample, time } from './support.ts'

const GRACE_MS = 1_000
const CROWD = 500
const { trapper: _, ...heeding } = KINDS

async function start(kinds: string[]): Promise<{ run: Run; pids: number[] }> {
  const model = scriptedModel([{ calls: [{ name: 'shell', args: { command: treeScript(kinds) } }] }])
  const run = new Agent({ model, tools: workspaceTools(), graceMs: GRACE_MS }).run('Go')
  return { run, pids: await reported(run, kinds.length) }
}

async function stop(...started: Awaited<ReturnType<typeof start>>[]): Promise<number> {
  const elapsed = await time(() => {
    for (const { run } of started) run.stop('force')
    return Promise.all(started.map(({ run }) => run.result))
  })
  deepStrictEqual(started.flatMap(({ pids }) => pids).filter(alive), [])
  return elapsed
}

const stopTree = async (kinds: object): Promise<number> => stop(await start(Object.values(kinds)))

const { obey } = await sample({ obey: () => stopTree(heeding) }, { rounds: 30, warmup: 2 })
const { deaf } = await sample({ deaf: () => stopTree(KINDS) }, { rounds: 5 })

const crowd = []
while (crowd.length < CROWD) crowd.push(await start([KINDS.plain]))
const { crowded } = await sample({ crowded: () => stopTree(heeding) }, { rounds: 10 })
const delay = monitorEventLoopDelay({ resolution: 1 })
delay.enable()
const all = await stop(...crowd)
delay.disable()

printTimings('Force to all processes dead', {
  'seven kinds that obey SIGTERM': obey,
  'eight kinds, one deaf to it': deaf,
  [`seven kinds, beside ${CROWD} other commands`]: crowded,
  [`${CROWD} commands at once`]: [all],
})
console.log(`\nThe longest hold of the event loop while all ${CROWD} ended: ${(delay.max / 1e6).toFixed(0)} ms`)
const worst = Math.max(...obey, ...deaf, ...crowded, all)
printTarget('under 50 ms when they obey SIGTERM', `${median(obey).toFixed(1)} ms at the median`, median(obey) < 50)
printTarget(`the same beside ${CROWD} other commands`, `${median(crowded).toFixed(1)} ms`, median(crowded) < 50)
printTarget('never over the grace time plus 100 ms', `${worst.toFixed(0)} ms at worst`, worst <= GRACE_MS + 100)
