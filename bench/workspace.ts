// What a call and a forced stop cost in a remote workspace, in round trips more than on this machine.
// The far end is a child process, and each message is held back on its way. `--trace` prints each case's messages, and
// judges nothing.
// Build first, then: npx tsx bench/workspace.ts
import { deepStrictEqual } from 'node:assert'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent } from 'belay-agent'
import { createRuntime, type Session } from 'belay-agent/session'
import { type ScriptedReply, scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'
import { connectWorkspace } from 'belay-agent/workspace'
import { tap } from '../test/workspaces/rig/tap.ts'
import { median, printTable, printTarget, sample, time } from './support.ts'

const DELAY_MS = 20
const TARGET = 1.5
const ROUNDS = 7
/** How many calls the longer turn has, one in each step. */
const CALLS = 5
const TRACE = process.argv.includes('--trace')

type Call = NonNullable<ScriptedReply['calls']>[number]
type Setup = { recording: 'log' | 'compare'; mode?: 'auto' | 'accept-edits' }

let serial = 0
const CASES: Record<string, () => Call> = {
  read: () => ({ name: 'read', args: { path: 'notes' } }),
  grep: () => ({ name: 'grep', args: { pattern: 'count' } }),
  write: () => ({ name: 'write', args: { path: 'written', content: `${serial++}\n` } }),
  edit: () => ({ name: 'edit', args: { path: 'notes', oldText: 'count', newText: `count ${serial++}` } }),
  shell: () => ({ name: 'shell', args: { command: 'echo line >> log' } }),
}
const STOPS = {
  'forced stop': 'echo started; sleep 60',
  'forced stop, files changed': 'echo line >> log; echo started; sleep 60',
}
const SETUPS: Record<string, Setup> = {
  log: { recording: 'log' },
  compare: { recording: 'compare' },
  'log, auto': { recording: 'log', mode: 'auto' },
  'log, accept-edits': { recording: 'log', mode: 'accept-edits' },
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'belay-bench-')))
let replies: ScriptedReply[] = []
let messages: { at: number; from: string; line: string }[] = []

async function open(
  { recording, mode }: Setup,
  isRemote: boolean,
): Promise<{ session: Session; close(): Promise<void> }> {
  const folder = mkdtempSync(join(scratch, 'case-'))
  const worktree = join(folder, 'app')
  mkdirSync(worktree)
  writeFileSync(join(worktree, 'notes'), 'count\n')
  const farEnd = [
    process.execPath,
    'dist/cli/bin.js',
    'workspace',
    '--root',
    worktree,
    '--data-dir',
    join(folder, 'far'),
  ]
  const onMessage = (line: string, from: string): void => void messages.push({ at: performance.now(), from, line })
  const workspace = isRemote
    ? await connectWorkspace({ connect: tap(farEnd, { delayMs: DELAY_MS, onMessage }) })
    : undefined
  const agent = new Agent({
    model: scriptedModel(() => replies.shift() ?? 'Done'),
    tools: workspaceTools(),
    permissions: mode && { mode, rules: [{ action: 'allow', tool: 'shell' }] },
  })
  const runtime = await createRuntime({ agent, recording, workspace, dataDir: join(folder, 'near') })
  return {
    session: await runtime.createSession({ worktree }),
    async close() {
      await runtime.close()
      await workspace?.close()
    },
  }
}

/** Times `work` on a quiet link, so that what an earlier turn left in flight is not counted. */
async function timeAlone(work: () => Promise<unknown>): Promise<number> {
  while (performance.now() - (messages.at(-1)?.at ?? 0) < 3 * DELAY_MS) await sleep(DELAY_MS)
  messages = []
  return time(work)
}

/** From the prompt to the result. */
function timeTurn(session: Session, call: () => Call, count: number): Promise<number> {
  replies = Array.from({ length: count }, () => ({ calls: [call()] }))
  return timeAlone(async () => {
    const { messages } = await (await session.prompt('Go')).result
    const calls = messages.flatMap(({ parts }) => parts.filter((part) => part.type === 'tool')).slice(-count)
    deepStrictEqual(
      calls.map(({ status }) => status),
      Array(count).fill('succeeded'),
    )
  })
}

/** From the stop to the result. */
async function timeStop(session: Session, command: string): Promise<number> {
  replies = [{ calls: [{ name: 'shell', args: { command } }] }]
  const run = await session.prompt('Go')
  for await (const { type } of run) if (type === 'tool-update') break
  await sleep(3 * DELAY_MS)
  return timeAlone(async () => {
    run.stop('force')
    const { messages } = await run.result
    deepStrictEqual(messages.at(-1)?.parts.find((part) => part.type === 'tool')?.status, 'aborted')
  })
}

function nameOf(line: string): string {
  const { id = '', method = 'answer', params } = JSON.parse(line)
  return `${id} ${method} ${params?.operation ?? ''}`.trim()
}

/** Medians, in round trips. */
async function extraOf(
  name: string,
  sessions: Session[],
  measure: (session: Session) => Promise<number>,
): Promise<number> {
  const [near, far] = sessions as [Session, Session]
  const cases = { local: () => measure(near), remote: () => measure(far) }
  const { local, remote } = await sample(cases, { rounds: TRACE ? 1 : ROUNDS, warmup: 2 })
  if (TRACE) {
    console.log(`\n${name}`)
    const start = messages[0]?.at ?? 0
    for (const { at, from, line } of messages)
      console.log(`${(at - start).toFixed(0).padStart(5)} ms ${from.padEnd(4)} ${nameOf(line)}`)
  }
  return (median(remote) - median(local)) / (2 * DELAY_MS)
}

type Figures = Record<string, Record<string, number>>
const [calls, turns, stops]: [Figures, Figures, Figures] = [{}, {}, {}]
for (const [column, setup] of Object.entries(SETUPS)) {
  const both = [await open(setup, false), await open(setup, true)]
  const sessions = both.map(({ session }) => session)
  for (const [name, call] of Object.entries(CASES)) {
    const one = await extraOf(`${name} (${column})`, sessions, (session) => timeTurn(session, call, 1))
    const many = await extraOf(`${CALLS} × ${name} (${column})`, sessions, (session) => timeTurn(session, call, CALLS))
    turns[name] = { ...turns[name], [column]: one }
    calls[name] = { ...calls[name], [column]: (many - one) / (CALLS - 1) }
  }
  for (const [name, command] of Object.entries(STOPS)) {
    const extra = await extraOf(`${name} (${column})`, sessions, (session) => timeStop(session, command))
    stops[name] = { ...stops[name], [column]: extra }
  }
  for (const { close } of both) await close()
}
rmSync(scratch, { recursive: true })

if (TRACE) process.exit()
for (const [title, figures] of Object.entries({
  'each further call': calls,
  'a turn of one call': turns,
  'a stop': stops,
})) {
  console.log(`\nExtra round trips of ${2 * DELAY_MS} ms for ${title}\n`)
  const rows = Object.entries(figures)
  printTable(
    rows.map(([name, row]) => ({
      case: name,
      ...Object.fromEntries(Object.entries(row).map(([column, extra]) => [column, extra.toFixed(2)])),
    })),
  )
  const worst = Math.max(...rows.flatMap(([, row]) => Object.values(row)))
  printTarget(`at most ${TARGET} for ${title}`, `${worst.toFixed(2)} at worst`, worst <= TARGET)
}
