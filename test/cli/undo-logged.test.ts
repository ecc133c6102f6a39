import { existsSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { filesIn, linesOf, project, turns } from '../support/project.ts'
import { scratchDir } from '../support/scratch.ts'

const INSTALL = 'mkdir node_modules; for n in $(seq 60); do echo $n > node_modules/$n.js; done; echo z > z'

describe.runIf(process.platform === 'linux')('the history commands, under the write log', () => {
  it('shows a crowded folder as one row, keeps JSON whole, and restores the folder in one step', async () => {
    const { cwd, belay, run } = await project(turns(INSTALL), { '.gitignore': 'node_modules\n' })
    await run('install', '-y')
    const folded = 'node_modules/ (60 files)'
    expect((await belay('log')).stdout).toContain(`  added     ${folded}\n  added     z\n`)
    expect((await belay('diff')).stderr).toContain(`secrets:\n  added     ${folded}\n`)
    expect((await belay('undo', 'z', '--dry-run')).stdout).toContain(
      '\n  stays     Each of 60 files in node_modules/ stays as it is, since it was not chosen.\n',
    )
    expect(JSON.parse((await belay('undo', '--dry-run', '--json')).stdout).deleted).toHaveLength(61)
    expect((await belay('undo')).stdout).toContain(`Undone: install\n  deleted   ${folded}\n  deleted   z\n`)
    expect((await belay('trash')).stdout).toContain(`by an undo\n  ${folded}\n`)
    expect(linesOf((await belay('trash', '--json')).stdout)).toHaveLength(61)
    expect((await belay('trash', 'restore', 'node_modules')).stdout).toBe(`Restored ${folded}\n`)
    expect(readdirSync(join(cwd, 'node_modules'))).toHaveLength(60)
  })

  it("leaves a person's file from a turn that changed nothing, and takes it back by name", async () => {
    const started = join(scratchDir(), 'started')
    const { cwd, belay, run } = await project(turns(`: > ${started}; until [ -e mine ]; do sleep 0.01; done`))
    const running = run('wait', '-y')
    await expect.poll(() => existsSync(started), { timeout: 60_000 }).toBe(true)
    writeFileSync(join(cwd, 'mine'), 'mine\n')
    await running
    expect((await belay('log')).stdout).toMatch(/^1 .* wait\n$/)
    expect((await belay('undo')).stdout.split('\n')).toEqual([
      'Undone: wait',
      '  No change by the agent was seen in the places that were watched.',
      "  Changed meanwhile, but not by the agent's commands: mine. Such a file goes back only if you name it.",
      '  Not watched while commands ran: temporary folders, caches, and the network.',
      '  To name a file: belay undo PATH',
      '',
    ])
    expect(filesIn(cwd)).toEqual({ mine: 'mine\n' })
    expect((await belay('undo', 'mine')).stdout).toMatch(/^Undone: chosen paths only\n {2}deleted {3}mine\n/)
    expect(filesIn(cwd)).toEqual({})
    await belay('redo')
    expect(filesIn(cwd)).toEqual({ mine: 'mine\n' })
  })
})
