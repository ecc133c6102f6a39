// Many turns on real sessions, with random stops, faults and undos. Usage: npm run soak -- [turns] [seed]
import { deepStrictEqual, ok } from 'node:assert'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { applyEvent, type RunEvent, type RunResult } from 'belay-agent'
import { createRuntime, type Session, SqliteStore } from 'belay-agent/session'
import { Dice, soakAgent } from './soak-agent.ts'
import { printTable, printTarget } from './support.ts'

const [turns = 100_000, seed = 1] = process.argv.slice(2).map(Number)
const LANES = 8
const TURNS_PER_SESSION = 10

const root = mkdtempSync(join(tmpdir(), 'belay-soak-'))
const counts: Record<string, number> = {}
const broken = new Map<string, number>()
const heaps: number[] = []
const dice = new Dice(seed)
const { agent, ledger } = soakAgent(dice)
const count = (what: string): number => (counts[what] = (counts[what] ?? 0) + 1)
const fault = (error: unknown): void => {
  const what = String(error).split('\n')[0] ?? ''
  if (!broken.has(what)) console.error(error)
  broken.set(what, (broken.get(what) ?? 0) + 1)
}
process.on('unhandledRejection', fault).on('warning', (warning) => /soak fault/.test(warning.message) || fault(warning))

/** Fails a few writes of the sessions that are marked for it. */
class FlakyStore extends SqliteStore {
  readonly flaky = new Set<string>()
  override update(...[id, change]: Parameters<SqliteStore['update']>): ReturnType<SqliteStore['update']> {
    return this.flaky.has(id) && dice.chance(0.2) ? Promise.reject(new Error('soak fault')) : super.update(id, change)
  }
}
const store = new FlakyStore(join(root, 'data', 'sessions.db'))
const runtime = await createRuntime({ agent, store, dataDir: join(root, 'data') })

const filesIn = (folder: string): string[] =>
  readdirSync(folder).map((name) => `${name}: ${readFileSync(join(folder, name))}`)

async function takeTurn(session: Session): Promise<{ messageId: string; result: RunResult }> {
  const run = await session.prompt('Work')
  const stopAt = dice.chance(0.6) ? dice.below(20) : -1
  const events: RunEvent[] = []
  const faulty = dice.chance(0.02)
  if (faulty) store.flaky.add(session.id)
  for await (const event of run) {
    if (events.push(event) === stopAt) run.stop(dice.pick(['graceful', 'auto', 'force'] as const))
  }
  store.flaky.delete(session.id)
  const result = await run.result
  count(result.status)

  deepStrictEqual(
    events.filter(({ type }) => type === 'finish'),
    [events.at(-1)],
    'one finish, at the end',
  )
  const seen = events.reduce(applyEvent, [])
  deepStrictEqual(
    seen.slice(1),
    result.messages.slice(result.messages.length - seen.length + 1),
    'the events rebuild the messages',
  )
  deepStrictEqual(await session.status(), { type: 'idle' }, 'the session is idle')
  const stored = await session.messages()
  if (!faulty) deepStrictEqual(stored, result.messages, 'the store has what the run had')
  ledger.check(session.id, stored, faulty)
  return { messageId: run.messageId, result }
}

async function converse(lane: number): Promise<void> {
  const worktree = dice.chance(0.1) ? join(root, `lane-${lane}`) : undefined
  if (worktree) mkdirSync(worktree, { recursive: true })
  const session = await runtime.createSession({ worktree, metadata: { files: worktree !== undefined } })
  for (let turn = 0; turn < TURNS_PER_SESSION && (counts.turns ?? 0) < turns; turn++) {
    if (count('turns') % Math.ceil(turns / 10) === 0) measureHeap()
    const before = worktree && filesIn(worktree)
    const { messageId, result } = await takeTurn(session)
    if (!dice.chance(worktree ? 0.5 : 0.05) || result.error?.code === 'store-failed') continue
    count('undos')
    const after = worktree && filesIn(worktree)
    await session.revert({ messageId })
    deepStrictEqual(worktree && filesIn(worktree), before, 'a revert gives the earlier files')
    if (dice.chance(0.5)) continue
    await session.unrevert()
    deepStrictEqual(worktree && filesIn(worktree), after, 'an unrevert gives the later files')
  }
  await runtime.deleteSession(session.id)
}

function measureHeap(): void {
  ok(globalThis.gc, 'Run this with --expose-gc.')
  globalThis.gc()
  heaps.push(process.memoryUsage().heapUsed / 2 ** 20)
  console.error(`${counts.turns} turns, heap ${heaps.at(-1)?.toFixed(1)} MB`)
}

const began = performance.now()
await Promise.all(
  Array.from({ length: LANES }, async (_, lane) => {
    while ((counts.turns ?? 0) < turns) await converse(lane).catch(fault)
  }),
)
await runtime.close()
await store.close()
rmSync(root, { recursive: true })

printTable([{ ...counts, processes: ledger.spawned, seconds: Math.round((performance.now() - began) / 1000) }])
printTarget('no promise is broken', JSON.stringify([...broken]), broken.size === 0)
printTarget('no process is left', `${ledger.leaked} of ${ledger.spawned}`, ledger.leaked === 0)
const growth = (heaps.at(-1) ?? 0) - (heaps[1] ?? 0)
printTarget('the heap grows by under 5 MB after the first fifth', `${growth.toFixed(1)} MB`, growth < 5)
