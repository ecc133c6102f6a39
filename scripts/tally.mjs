// Prints the closing line of a CI run from Vitest's JSON report. A skipped test counts as failed.
import { readFileSync } from 'node:fs'

const report = JSON.parse(readFileSync(process.argv[2], 'utf8'))
const tests = report.testResults.flatMap((file) => file.assertionResults)
const missed = tests.filter((test) => test.status !== 'passed')
const unloadable = report.testResults.filter((file) => file.status === 'failed' && file.assertionResults.length === 0)

for (const test of missed) console.log(`${test.status}: ${test.fullName}`)
const failed = missed.length + unloadable.length
console.log(`${tests.length - missed.length} passed, ${failed} failed`)
process.exitCode = failed > 0 || tests.length === 0 ? 1 : 0
