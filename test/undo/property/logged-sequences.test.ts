import { expect, test } from 'vitest'
import { failuresIn } from './harness.ts'

test.runIf(process.platform === 'linux')(
  "under the write log, an undo takes back all of the agent's work and none that others did during its commands",
  async () => {
    const failures = []
    for await (const { text } of failuresIn(0, Number(process.env.PROPERTY_RUNS ?? 8), 'log')) failures.push(text)
    expect(failures.join('\n\n')).toBe('')
  },
  900_000,
)
