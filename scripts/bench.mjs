// Runs the named benchmarks of bench/, or all of them, one at a time. Exits with 1 if a target was missed.
import { spawnSync } from 'node:child_process'

const ALL = [
  'abort',
  'import',
  'start',
  'kill',
  'store',
  'scale',
  'growth',
  'waiting',
  'plain',
  'snapshot',
  'coverage',
  'write-log',
  'sandbox',
  'workspace',
  'pack-reader',
  'server',
  'server-http',
  'page',
  'memory',
  'cluster',
]
/** Those that are another's file, with arguments. */
const VARIANTS = { 'server-http': ['bench/server.ts', '500', '4', 'sqlite', 'http'] }
const names = process.argv.length > 2 ? process.argv.slice(2) : ALL

const unknown = names.find((name) => !ALL.includes(name))
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from ${ALL.join(', ')}.`)
for (const name of names) {
  console.log(`\n## ${name}`)
  const { status } = spawnSync(
    process.execPath,
    ['--expose-gc', '--import', 'tsx', ...(VARIANTS[name] ?? [`bench/${name}.ts`])],
    {
      stdio: 'inherit',
    },
  )
  if (status !== 0) process.exitCode = 1
}
