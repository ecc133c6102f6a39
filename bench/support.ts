import { availableParallelism, loadavg } from 'node:os'

/** The value that the fraction `q` of the samples do not exceed. */
export function quantile(samples: readonly number[], q: number): number {
  const value = samples.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(q * samples.length) - 1)]
  if (value === undefined) throw new RangeError('There are no samples.')
  return value
}

export function median(samples: readonly number[]): number {
  return quantile(samples, 0.5)
}

/** How long `work` takes, in milliseconds. */
export async function time(work: () => unknown): Promise<number> {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** Takes a sample of each case in turn, so that a change in the machine's load falls on all of them alike. */
export async function sample<Name extends string>(
  cases: Record<Name, () => number | Promise<number>>,
  { rounds, warmup = 0 }: { rounds: number; warmup?: number },
): Promise<Record<Name, number[]>> {
  const names = Object.keys(cases) as Name[]
  const samples = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>
  for (let round = -warmup; round < rounds; round++) {
    for (const name of round % 2 ? names.toReversed() : names) {
      const value = await cases[name]()
      if (round >= 0) samples[name].push(value)
    }
  }
  return samples
}

/** Prints rows as a Markdown table, with their keys as its head. */
export function printTable(rows: readonly Record<string, string | number>[]): void {
  const head = Object.keys(rows[0] ?? {})
  const lines = [head, head.map(() => '---'), ...rows.map((row) => head.map((key) => String(row[key])))]
  const widths = head.map((_, column) => Math.max(...lines.map((cells) => cells[column]?.length ?? 0)))
  for (const cells of lines) console.log(`| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(' | ')} |`)
}

/** Prints samples in milliseconds, with the machine that they were taken on. */
export function printTimings(title: string, samples: Record<string, readonly number[]>): void {
  const load = loadavg()[0]?.toFixed(1)
  console.log(`\n${title} (Node ${process.versions.node}, ${availableParallelism()} cores, load ${load})\n`)
  printTable(
    Object.entries(samples).map(([name, values]) => ({
      case: name,
      samples: values.length,
      'median ms': median(values).toFixed(2),
      'p95 ms': quantile(values, 0.95).toFixed(2),
    })),
  )
}

/** Says whether a target was met. A miss fails the process. */
export function printTarget(target: string, measured: string, met: boolean): void {
  console.log(`\n${met ? 'Met' : 'MISSED'}: ${target} (${measured})`)
  if (!met) process.exitCode = 1
}
