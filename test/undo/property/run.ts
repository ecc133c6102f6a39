// Runs the undo property test for the seeds from FROM up to but not including TO, and goes on after a failure.
//   node --import tsx test/undo/property/run.ts [--recording compare|log] FROM [TO]
import { parseArgs } from 'node:util'
import { failuresIn } from './harness.ts'

const { values, positionals } = parseArgs({ allowPositionals: true, options: { recording: { type: 'string' } } })
const { recording = 'compare' } = values
const [from, to = from + 1] = positionals.map(Number)
if (
  !Number.isInteger(from) ||
  !Number.isInteger(to) ||
  to <= from ||
  (recording !== 'compare' && recording !== 'log')
) {
  console.error('Usage: node --import tsx test/undo/property/run.ts [--recording compare|log] FROM [TO]')
  process.exit(2)
}

const started = performance.now()
const failed: number[] = []
for await (const { seed, error, text } of failuresIn(from, to, recording)) {
  failed.push(seed)
  console.log(`${text}\n${error.name === 'AssertionError' ? '' : `${error.stack}\n`}`)
}
if (failed.length > 0) console.log(`Failing seeds: ${failed.join(' ')}`)
const seconds = Math.round((performance.now() - started) / 1000)
console.log(`${to - from} sequences in ${seconds} s: ${to - from - failed.length} passed, ${failed.length} failed.`)
process.exitCode = failed.length > 0 ? 1 : 0
