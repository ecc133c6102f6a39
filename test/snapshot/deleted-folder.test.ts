import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { scratchDir } from '../support/scratch.ts'

test.each(['cached', 'not cached'])(
  "gc and a delete work once the process's folder is gone, with its name %s",
  (name) => {
    const options = { cwd: scratchDir(), worktree: scratchDir(), dataDir: scratchDir(), isCached: name === 'cached' }
    const output = execFileSync(process.execPath, [
      'test/snapshot/fixtures/deleted-folder.mjs',
      JSON.stringify(options),
    ])
    expect(JSON.parse(String(output)).after).toBeGreaterThan(0)
  },
)
