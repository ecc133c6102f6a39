import { mkdirSync, mkdtempSync, readdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { connectWorkspace } from '../../../src/exports/workspace.ts'
import { plantDecoy } from './decoy.ts'
import { startFarMachine } from './far-machine.ts'

/**
 * A worktree on a far machine, reached through ssh. The test fails if the near side makes anything at the far paths on
 * its own disk, or touches the `decoy` that stands there. `via` gives the options of the connection.
 */
export async function farPlace({ decoy = false, via = ({ command }) => ({ command }), ...options } = {}) {
  const machine = await startFarMachine()
  if (decoy) guardWithDecoy(machine.root)
  onTestFinished(() => expect(readdirSync(machine.disk)).toEqual(decoy ? ['app'] : []))
  const workspace = await connectWorkspace({ ...via(machine), ...options })
  onTestFinished(() => workspace.close())
  return { ...machine, worktree: machine.root, workspace }
}

/** One far machine and one link for a whole suite. Returns a function that makes a worktree there, with a decoy. */
export function sharedFarPlaces() {
  const cleanUps = []
  let shared
  beforeAll(async () => {
    const machine = await startFarMachine((cleanUp) => cleanUps.unshift(cleanUp))
    shared = { ...machine, workspace: await connectWorkspace({ command: machine.command }) }
  })
  afterAll(async () => {
    await shared?.workspace.close()
    for (const cleanUp of cleanUps) cleanUp()
  })
  return () => {
    const { root, reach } = shared
    const worktree = join(root, basename(mkdtempSync(reach(`${root}/`))), 'app')
    mkdirSync(reach(worktree))
    guardWithDecoy(worktree)
    return { ...shared, worktree }
  }
}

function guardWithDecoy(path) {
  const touched = plantDecoy(path)
  onTestFinished(() => expect(touched(), 'what the near side read or changed of the decoy').toEqual([]))
}
