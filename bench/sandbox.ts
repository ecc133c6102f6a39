// What the sandbox adds to a tool step that runs one command, with the session's recording.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Agent } from 'belay-agent'
import { createRuntime } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { type SandboxPolicy, workspaceTools } from 'belay-agent/tools'
import { commitAll, fill } from './checkout.ts'
import { median, printTarget, printTimings, sample } from './support.ts'

/** Twenty files to a folder. */
const SIZES = [20, 100_000]
const STEPS = 5
const TARGET_MS = 50
/** No command connects to the host. It is listed so that the proxy is set up. */
const POLICIES = { none: false, default: true, 'with a host': { network: ['example.com'] } }

const dir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
let askedAt: number[] = []
const model = scriptedModel(() =>
  askedAt.push(performance.now()) > STEPS
    ? 'Done.'
    : { calls: [{ name: 'shell', args: { command: `: ${askedAt.length}` } }] },
)
const agents = new Map<string, Agent>()
const runtime = await createRuntime({ agent: ({ id }) => agents.get(id) as Agent, dataDir: join(dir, 'data') })

/** Returns a function that runs a turn, and gives the time of each step: from one request to the model to the next. */
async function turnsIn(worktree: string, sandbox: boolean | SandboxPolicy): Promise<() => Promise<number[]>> {
  const id = `s${agents.size}`
  agents.set(id, new Agent({ model, tools: workspaceTools({ sandbox }) }))
  const session = await runtime.createSession({ id, worktree })
  return async () => {
    askedAt = []
    const run = await session.prompt('Go')
    const calls = (await run.result).messages
      .flatMap(({ parts }) => parts)
      .filter((part) => part.type === 'tool')
      .slice(-STEPS)
    if (calls.length !== STEPS || calls.some(({ status }) => status !== 'succeeded'))
      throw new Error(`The turn failed: ${JSON.stringify(calls)}`)
    // A preview waits for the passes that the turn left running, so that they do not fall on the next sample.
    await session.previewRevert({ messageId: run.messageId })
    return askedAt.slice(1).map((at, step) => at - (askedAt[step] ?? 0))
  }
}

try {
  for (const files of SIZES) {
    const worktree = join(dir, String(files))
    fill(worktree, 'src', files)
    commitAll(worktree)
    await (await turnsIn(worktree, false))()
    const cases: Record<string, () => Promise<number>> = {}
    const firsts: Record<string, number[]> = {}
    for (const [name, sandbox] of Object.entries(POLICIES)) {
      const turn = await turnsIn(worktree, sandbox)
      firsts[name] = (await turn()).slice(0, 1)
      cases[name] = async () => median(await turn())
    }
    const steps = await sample(cases, { rounds: 7 })
    printTimings(`A session's first command, in ${files} files`, firsts)
    printTimings(`A later command, in ${files} files`, steps)
    for (const name of Object.keys(POLICIES).slice(1)) {
      const added = median(steps[name] ?? []) - median(steps.none ?? [])
      printTarget(`the sandbox (${name}) adds at most ${TARGET_MS} ms`, `${added.toFixed(1)} ms`, added <= TARGET_MS)
    }
  }
} finally {
  await runtime.close()
  rmSync(dir, { recursive: true, force: true })
}
