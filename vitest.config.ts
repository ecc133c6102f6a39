import { spawnSync } from 'node:child_process'
import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

/** The suites that `npm test` leaves to `npm run test:system`. Every other test file is in the quick project. */
const SYSTEM = [
  'cluster/**/*',
  'web/**/*',
  'terminal/**/*',
  'cli/**/*',
  'backup/*',
  'undo/faults/*',
  'write-log/*',
  'sandbox/*',
  'workspaces/*',
  'integrations/*',
  'llama/*',
  'packaging/{next,bundles}',
  'examples',
].map((files) => `test/${files}.test.ts`)

/** How the paths of the longest files under test/ begin, longest first. */
const SLOW = [
  'packaging/next',
  'cluster/',
  'workspaces/',
  'web/',
  'cli/',
  'examples',
  'packaging/',
  'session/processes',
  'providers/',
  'integrations/',
  'write-log/',
  'agent/',
  'undo/',
  'snapshot/',
  'terminal/',
]

/** Starts the long files first, so that no core idles at the end. A fresh clone has no timings for Vitest to go by. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const starts = [...SLOW.map((start) => `${this.ctx.config.root}/test/${start}`), '']
    const rank = ({ moduleId }: TestSpecification) => starts.findIndex((start) => moduleId.startsWith(start))
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b))
  }
}

// No test calls an outside host, and reading these certificates doubles the time that each Node process takes to start.
delete process.env.NODE_EXTRA_CA_CERTS

// A command that inherits this environment must not read the developer's configuration.
process.env.XDG_CONFIG_HOME = fileURLToPath(new URL('node_modules/.cache/belay/no-config', import.meta.url))

/**
 * Most test processes end before V8's optimising compilers pay off, and those take a fifth of their CPU time.
 * V8's flags differ between versions, so only those that this Node accepts are used.
 */
const nodeFlags = ['--no-opt', '--liftoff-only'].filter(
  (flag) => spawnSync(process.execPath, [flag, '--eval', '0']).status === 0,
)

export default defineConfig({
  test: {
    // Many files mostly wait for a child process or a lease, so one worker for each core would leave cores idle.
    maxWorkers: Math.min(availableParallelism() + 2, 12),
    execArgv: nodeFlags,
    provide: { nodeFlags },
    sequence: { sequencer: SlowFirst },
    // These limits only end a test that hangs. They are long so that a busy machine never reaches them.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000 } },
    projects: [
      { extends: true, test: { name: 'quick', include: ['{src,test}/**/*.test.ts'], exclude: SYSTEM } },
      { extends: true, test: { name: 'system', include: SYSTEM } },
    ],
  },
})
