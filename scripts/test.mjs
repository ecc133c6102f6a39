// Runs the quick suites. Given a path, it runs the tests there, whichever suite they are in.
import { spawnSync } from 'node:child_process'
import { parseCLI } from 'vitest/node'

const args = process.argv.slice(2)
const { filter, options } = parseCLI(['vitest', 'run', ...args])
const quickOnly = filter.length === 0 && !options.project

const command = ['node_modules/vitest/vitest.mjs', 'run', ...(quickOnly ? ['--project', 'quick'] : []), ...args]
process.exitCode = spawnSync(process.execPath, command, { stdio: 'inherit' }).status ?? 1

if (quickOnly) {
  console.log(
    'The system suites (cluster, browser, terminal, command line, injected faults, integrations, bundlers, examples) did not run.',
  )
  console.log('`npm run test:system` runs them, and `npm run test:all` runs every test.')
}
