import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

/** The suites that `npm test` leaves to `npm run test:system`. Every other test file is in the quick project. */
const SYSTEM = ['test/cluster/**/*.test.ts', 'test/terminal/**/*.test.ts', 'test/web/**/*.test.ts']

/** Where the longest files are, longest first. */
const SLOW = ['test/cluster/', 'test/web/', 'test/undo/', 'test/snapshot/', 'test/cli/', 'test/terminal/', 'test/']

/** Starts the long files first, so that no core idles at the end. A fresh clone has no timings for Vitest to go by. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) =>
      [...SLOW, ''].findIndex((folder) => moduleId.startsWith(`${this.ctx.config.root}/${folder}`))
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b))
  }
}

// No test calls an outside host, and reading these certificates doubles the time that each Node process takes to start.
delete process.env.NODE_EXTRA_CA_CERTS

export default defineConfig({
  test: {
    // Many files mostly wait for a child process or a lease, so one worker for each core would leave cores idle.
    maxWorkers: Math.min(availableParallelism() + 2, 12),
    sequence: { sequencer: SlowFirst },
    // These limits only end a test that hangs. They are long so that a busy machine never reaches them.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 20_000 } },
    projects: [
      { extends: true, test: { name: 'quick', include: ['{src,test}/**/*.test.ts'], exclude: SYSTEM } },
      { extends: true, test: { name: 'system', include: SYSTEM } },
    ],
  },
})
