import { existsSync, readdirSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { shell } from '../undo/support.ts'
import { conformance } from './conformance/index.ts'
import { descendants } from './rig/descendants.ts'
import { HAS_FAR_MACHINE } from './rig/far-machine.ts'
import { farPlace, sharedFarPlaces } from './rig/far-place.ts'
import { startIn } from './rig/project.ts'

describe.runIf(HAS_FAR_MACHINE)('through ssh', () => {
  test('the worktree need not exist on the near side, and the snapshots stay far', async () => {
    const place = await farPlace()
    const { session, turn, read, dataDir } = await startIn(place, { a: 'old\n' })
    const { messageId } = await turn(shell('echo new > a'))
    expect([place.workspace.root, existsSync(place.root), read('a')]).toEqual([place.root, false, 'new\n'])
    await session.revert({ messageId })
    expect(read('a')).toBe('old\n')
    expect(readdirSync(place.reach(place.dataDir))).not.toEqual([])
    expect(readdirSync(dataDir).filter((name) => !/^(sessions\.db|\.processes$)/.test(name))).toEqual([])
  })

  test("closing the workspace ends the app's commands", async () => {
    const place = await farPlace()
    const { session } = await startIn(place)
    const eight = descendants()
    await session.startCommand(eight.script)
    await eight.started()
    await place.workspace.close()
    expect(eight.count()).toBe(0)
  })

  conformance(sharedFarPlaces())
})
