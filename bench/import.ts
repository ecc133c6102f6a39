// The time to import the core, beside the AI SDK's. Build first, then: npx tsx bench/import.ts
import { execFileSync } from 'node:child_process'
import { median, printTarget, printTimings, sample } from './support.ts'

/** Measured inside a fresh process, so that Node's own start is left out. */
function importTime(name: string): number {
  const script = `const start = performance.now(); await import('${name}'); console.log(performance.now() - start)`
  const cwd = new URL('..', import.meta.url)
  return Number.parseFloat(execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd }).toString())
}

const samples = await sample(
  { 'belay-agent': () => importTime('belay-agent'), ai: () => importTime('ai') },
  { rounds: 21, warmup: 2 },
)
const ratio = median(samples['belay-agent']) / median(samples.ai)
printTimings('Import in a fresh process', samples)
printTarget("under half the time of import 'ai'", `ratio ${ratio.toFixed(2)}`, ratio < 0.5)
