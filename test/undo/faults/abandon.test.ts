import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { projectAfterTurn } from './project.ts'

/** Kills an undo just before an operation, and keeps the next process from finishing it or rolling it back. */
async function stuckAt(pattern: RegExp, failing = '^(rename|writeFile|link) .*/project') {
  const project = await projectAfterTurn()
  const { host: killed, startHost, messageId } = project
  await killed.arm({ kind: 'kill', at: 0, only: pattern.source })
  await expect(killed.session('revert', { messageId })).rejects.toMatchObject({ code: 'killed' })
  const host = await startHost()
  await host.arm({ kind: 'full disk', at: 0, only: failing })
  expect((await host.session('info')).unfinishedUndo.message).toContain('The undo is half done')
  const leftovers = () =>
    readdirSync(project.worktree, { recursive: true }).filter((path) => /belay-|^\.git\/.*\.lock$/.test(path))
  return { ...project, host, leftovers }
}

test.each([
  ['before it reached git', /^rename .*\/deleted$/, 'not-done'],
  ["with git's locks held", /^rename .*\.git\/index$/, expect.any(String)],
])("abandoning an undo that stopped %s tells git's state, and leaves nothing behind", async (_, pattern, state) => {
  const { host, leftovers } = await stuckAt(pattern)
  expect(leftovers()).not.toEqual([])
  const { files, notes } = await host.session('abandonUndo')
  expect([files.at(-1), notes, leftovers()]).toEqual([{ path: '.git', state }, undefined, []])
})

test('abandoning names the side files that it cannot remove', async () => {
  const { host, leftovers } = await stuckAt(/^rename .*\/deleted$/, '/project')
  const { notes } = await host.session('abandonUndo')
  expect(leftovers()).not.toEqual([])
  expect(notes[0].match(/\S*\.belay-\w+/g).sort()).toEqual(leftovers().sort())
})
