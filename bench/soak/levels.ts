// What the soak's process and those below it hold, measured between rounds, when no session exists.
import { ok } from 'node:assert/strict'
import { median, printTable, printTarget } from '../support.ts'
import { entriesOf, familyOf, residentMegabytes } from './processes.ts'

export type Levels = Record<'heap MB' | 'resident MB' | 'descriptors' | 'threads' | 'processes', number>

/** How far each may rise. Idle threads and helpers come and go, so the counts vary by a few. */
const MAX_GROWTH: Partial<Levels> = { 'heap MB': 5, descriptors: 10, threads: 4, processes: 2 }

export function measureLevels(): Levels {
  ok(globalThis.gc, 'Run this with --expose-gc.')
  globalThis.gc()
  const family = familyOf(process.pid)
  const total = (of: (pid: number) => number): number => family.reduce((sum, pid) => sum + of(pid), 0)
  return {
    'heap MB': Number((process.memoryUsage().heapUsed / 2 ** 20).toFixed(1)),
    'resident MB': Math.round(total(residentMegabytes)),
    descriptors: total((pid) => entriesOf(pid, 'fd').length),
    threads: total((pid) => entriesOf(pid, 'task').length),
    processes: family.length,
  }
}

/** Compares the last third of the rounds with the first third, by their medians. The very first round loads and compiles the code. */
export function printLevels(rounds: Levels[]): void {
  printTable(rounds.map((levels, index) => ({ round: index + 1, ...levels })))
  for (const [name, limit] of Object.entries(MAX_GROWTH) as [keyof Levels, number][]) {
    const values = rounds.slice(1).map((levels) => levels[name])
    const third = Math.ceil(values.length / 3)
    const [early, late] = [median(values.slice(0, third)), median(values.slice(-third))]
    printTarget(`${name}: a rise of at most ${limit}`, `from ${early} to ${late}`, late - early <= limit)
  }
}
