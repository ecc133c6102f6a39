import { lstatSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { HAS_LOG } from '../../../../test/support/recording.ts'
import { scratchDir } from '../../../../test/support/scratch.ts'

test.runIf(HAS_LOG)(
  'a file that is removed or replaced just before it is opened is not called unreadable',
  async () => {
    const { withFile } = await import('./save.ts')
    const path = join(scratchDir({ a: 'a' }), 'a')
    const stats = lstatSync(path)
    const look = () => withFile(path, stats, (fd, found) => (fd ? readFileSync(fd, 'utf8') : found?.isSymbolicLink()))
    expect(look()).toBe('a')
    rmSync(path)
    expect(look()).toBe(undefined)
    symlinkSync('elsewhere', path)
    expect(look()).toBe(true)
  },
)
