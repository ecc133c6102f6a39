import { existsSync, watch, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { scratchDir } from '../support/scratch.ts'
import { shell, startProject } from './support.ts'

describe.runIf(process.platform === 'linux')("other people's work under the write log", () => {
  /** A turn whose command stops after `script`, while the person runs `meanwhile`. */
  async function interrupted(files, script: string, meanwhile: string) {
    const project = await startProject(files, { recording: 'log' })
    const signals = scratchDir()
    const watcher = watch(signals, () => {
      watcher.close()
      project.sh(meanwhile)
      writeFileSync(join(signals, 'go'), '')
    })
    onTestFinished(() => watcher.close())
    const pause = `sleep 0.002; : > ${signals}/reached; until [ -e ${signals}/go ]; do sleep 0.01; done`
    return { ...project, ...(await project.turn(shell(`${script}; ${pause}`))) }
  }

  it('does not take an edit of a file in a moved folder for part of the move', async () => {
    const { session, messageId, read } = await interrupted({ 'old/a': 'a\n' }, 'mv old new', 'echo mine >> new/a')
    const { report } = await session.revert({ messageId, onConflict: 'skip' })
    expect([read('old/a'), read('new/a'), report.conflicts]).toEqual(['a\n', 'a\nmine\n', ['new/a']])
  })

  it('brings back a file of a moved folder that a person has deleted meanwhile', async () => {
    const { session, messageId, read, worktree } = await interrupted({ 'old/a': 'a\n' }, 'mv old new', 'rm new/a')
    const { report } = await session.revert({ messageId })
    expect([read('old/a'), existsSync(join(worktree, 'new')), report.complete]).toEqual(['a\n', false, true])
  })

  it("does not put the command's own temporary file in node_modules down to someone else", async () => {
    const files = { '.gitignore': 'node_modules\n', 'node_modules/a/i.js': '' }
    const { session, turn } = await startProject(files, { recording: 'log' })
    const { messageId } = await turn(shell('mkdir node_modules/.temp; rmdir node_modules/.temp'))
    expect((await session.previewRevert({ messageId })).unclaimed).toEqual([])
  })

  it('does not offer to take back by name what it has not saved', async () => {
    const { session, messageId } = await interrupted({ a: 'a\n' }, 'echo b > a', 'git init -q')
    const { unclaimed, notes } = await session.previewRevert({ messageId })
    expect([unclaimed, notes[0]]).toEqual([
      ['.git'],
      "Changed meanwhile, but not by the agent's commands: git's state.",
    ])
  })
})
