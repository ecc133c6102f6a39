// Prints the closing line of a CI run from Vitest's JSON reports. A skipped test counts as failed.
import { existsSync, readFileSync } from 'node:fs'

const testsIn = (path) => {
  const files = existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).testResults : []
  if (files.length === 0) return [{ status: 'failed', fullName: `${path} reports no tests` }]
  return files.flatMap(({ name, status, assertionResults: tests }) => {
    // A file can fail with no failed test: when it does not load, or when its clean-up throws.
    const failedByItself = status === 'failed' && tests.every((test) => test.status === 'passed')
    return failedByItself ? [...tests, { status, fullName: name }] : tests
  })
}

const tests = process.argv.slice(2).flatMap(testsIn)
const missed = tests.filter((test) => test.status !== 'passed')

for (const test of missed) console.log(`${test.status}: ${test.fullName}`)
console.log(`${tests.length - missed.length} passed, ${missed.length} failed`)
process.exitCode = missed.length > 0 || tests.length === 0 ? 1 : 0
