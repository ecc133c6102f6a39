import { expect, test } from 'vitest'
import { StartTimes } from './start-times.ts'

const PIDS = [400, 500, 501, 32_000]

test.each([
  ['nothing was started', { lastPid: 500, forks: 1 }, PIDS],
  ['the next pid was handed out', { lastPid: 501, forks: 2 }, [400, 500, 32_000]],
  ['the pids wrapped round', { lastPid: 400, forks: 900 }, [500]],
  ['they may have gone full circle', { lastPid: 500, forks: 40_000 }, []],
  ['the kernel does not tell', undefined, []],
])('when %s, only pids that cannot have changed hands are passed over', (_, cursor, kept) => {
  const times = new StartTimes()
  times.refresh(PIDS, { lastPid: 500, forks: 1 })
  for (const pid of PIDS) times.note(pid, 10)
  times.refresh(PIDS, cursor)
  expect(PIDS.filter((pid) => times.isOlder(pid, 11))).toEqual(kept)
  expect(PIDS.filter((pid) => times.isOlder(pid, 10))).toEqual([])
})
