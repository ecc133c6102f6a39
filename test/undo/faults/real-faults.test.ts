import { chownSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { IS_EXHAUSTIVE, USER } from './host.ts'
import { pictureOf, projectAfterTurn, userDir } from './project.ts'
import { canMount, smallDisk } from './small-disk.ts'

const PAGE = 4096
/** The old `b` and `c` need more room than taking back `a` and `z` frees. */
const GROWING = {
  setUp: 'echo small > a; head -c 200000 /dev/zero | tee b > c',
  turn: 'head -c 100000 /dev/zero > a; : > b; : > c; echo new > z',
}

describe.skipIf(!canMount())('on a disk that is really full', () => {
  test('with the data folder elsewhere, an undo changes nothing, and works once there is room', async () => {
    const { root, fill, free } = smallDisk()
    const dataDir = join(userDir(), 'data')
    const { host, worktree, messageId, done, undone } = await projectAfterTurn({ ...GROWING, root, dataDir })
    for (const room of [0, PAGE, 300_000]) {
      fill(room)
      await expect(host.session('revert', { messageId })).rejects.toThrow(/ENOSPC.*Nothing was changed/)
      expect(pictureOf(worktree)).toEqual(done)
      const { revert, unfinishedUndo } = await host.session('info')
      expect([revert, unfinishedUndo, await host.session('trash')]).toEqual([undefined, undefined, []])
    }
    free()
    await host.session('revert', { messageId })
    expect(pictureOf(worktree)).toEqual(undone)
    fill(0)
    await expect(host.session('unrevert')).rejects.toThrow(/ENOSPC.*Nothing was changed/)
    expect(pictureOf(worktree)).toEqual(undone)
    free()
    await host.session('unrevert')
    expect(pictureOf(worktree)).toEqual(done)
  })

  test('with the data folder on it too, an undo is all or nothing, however much room is left', async () => {
    const { root, fill, free } = smallDisk()
    const { host, worktree, messageId, done, undone } = await projectAfterTurn({ ...GROWING, root })
    const codes = new Set()
    for (const pages of IS_EXHAUSTIVE ? Array(160).keys() : [0, 8, 16, 24, 64, 120, 200]) {
      // With its log emptied, SQLite needs room for each write too.
      await host.order('query', 'pragma wal_checkpoint(truncate)')
      fill(pages * PAGE)
      const error = await host.session('revert', { messageId }).then(
        () => undefined,
        (error) => error,
      )
      const label = `${pages} pages: ${error?.message}`
      codes.add(error?.code)
      if (error?.code === 'undo-unfinished') {
        const { unfinishedUndo, revert } = await host.session('info')
        // That read may itself have found the room to settle the journal.
        if (!unfinishedUndo) expect(pictureOf(worktree), label).toEqual(revert ? undone : done)
      } else expect(pictureOf(worktree), label).toEqual(error ? done : undone)

      free()
      await expect.poll(async () => (await host.session('info')).unfinishedUndo).toBeUndefined()
      const { revert } = await host.session('info')
      if (error?.code !== 'undo-unfinished') expect(Boolean(revert), label).toBe(!error)
      expect(pictureOf(worktree), label).toEqual(revert ? undone : done)
      if (revert) await host.session('unrevert')
      expect(pictureOf(worktree), label).toEqual(done)
    }
    expect([...codes]).toEqual(expect.arrayContaining(['store-failed', 'snapshot-failed', undefined]))
  })
})

describe.skipIf(!USER)("as an ordinary user, with a folder that has become someone else's", () => {
  test.each(['read-only', 'to-folder', 'added', '.git/refs/heads'])('%s stops the whole undo', async (folder) => {
    const { host, worktree, messageId, done, undone } = await projectAfterTurn()
    chownSync(join(worktree, folder), 0, 0)
    await expect(host.session('revert', { messageId })).rejects.toThrow(/(EACCES|EPERM).*Nothing was changed/)
    expect(pictureOf(worktree)).toEqual(done)
    const { revert, unfinishedUndo } = await host.session('info')
    expect([revert, unfinishedUndo, await host.session('trash')]).toEqual([undefined, undefined, []])

    chownSync(join(worktree, folder), USER, USER)
    await host.session('revert', { messageId })
    expect(pictureOf(worktree)).toEqual(undone)
  })
})
