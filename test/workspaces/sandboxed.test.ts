import { spawnSync } from 'node:child_process'
import { describe, expect, test } from 'vitest'
import { shell } from '../undo/support.ts'
import { conformance } from './conformance/index.ts'
import { localPlace, startIn } from './rig/project.ts'

const HAS_SANDBOX = spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'socat', '-V']).status === 0
const sandboxed = () => localPlace({ sandbox: true })

describe.runIf(HAS_SANDBOX)('in the sandbox', () => {
  test('the sandbox is on: a command cannot write beside the worktree', async () => {
    const { turn, read } = await startIn(sandboxed(), { '../beside': 'old\n' })
    await turn(shell('echo new > a; echo new > ../beside'))
    expect([read('a'), read('../beside')]).toEqual(['new\n', 'old\n'])
  })

  conformance(sandboxed)
})
