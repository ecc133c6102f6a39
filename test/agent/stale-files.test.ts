import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { workspaceTools } from '../../src/exports/tools.ts'
import { agentWith, callsOf } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { edit, shell, startProject, write } from '../undo/support.ts'

const read = (page = {}) => ({ name: 'read', args: { path: './f', ...page } })
const byHand = (path) => writeFileSync(path, 'a\nb\nmine\n')
const fromMemory = write('f', 'new\n')

/** Plays each step as a run of a new agent, which has only the stored form of the conversation to go on. */
async function play(steps, options = {}) {
  const worktree = scratchDir({ f: 'a\nb\n' })
  let history = []
  for (const step of steps) {
    if (typeof step === 'function') step(join(worktree, 'f'))
    else {
      const agent = agentWith([{ calls: [step].flat() }, 'done'], { tools: workspaceTools(), ...options })
      history = JSON.parse(JSON.stringify((await agent.run('go', { worktree, history }).result).messages))
    }
  }
  return { last: callsOf(history).at(-1), text: readFileSync(join(worktree, 'f'), 'utf8') }
}

test.each([
  ['read it', [read(), byHand, fromMemory]],
  ['read a part', [read({ limit: 1 }), byHand, fromMemory]],
  ['wrote it', [write('f', 'x'), byHand, fromMemory]],
  ['edited it', [edit('f', 'a', 'x'), byHand, fromMemory]],
  ['edited another line since', [read(), byHand, edit('f', 'a', 'x'), fromMemory]],
  ['read only the start again', [read(), byHand, read({ limit: 1 }), fromMemory]],
  ['read only the end again', [read(), byHand, read({ offset: 3 }), fromMemory]],
  ['reads it again in the same reply', [read(), byHand, [read(), fromMemory]]],
  ['changed it with a command', [read(), shell('echo mine >> f'), fromMemory]],
])('write refuses a changed file where the model %s', async (_, steps) => {
  const { last, text } = await play(steps)
  expect(last).toMatchObject({ status: 'failed', content: expect.stringMatching(/f has changed since.* Read /) })
  expect(text).toContain('mine')
})

test.each([
  ['was never read', [byHand]],
  ['was read in part', [read({ offset: 2 })]],
  ['was read again', [read(), byHand, read()]],
  ['was read again in pages', [read(), byHand, read({ limit: 2 }), read({ offset: 3 })]],
  ['only the model has changed', [read(), [write('f', 'x'), edit('f', 'x', 'y'), write('f', 'z')]]],
  ['was saved unchanged', [read(), (path) => writeFileSync(path, 'a\nb\n')]],
  ['has a BOM and CRLF', [(path) => writeFileSync(path, '\uFEFFa\r\n'), read(), write('f', 'x\n')]],
  ['is gone', [read(), (path) => rmSync(path)]],
])('write replaces a file that %s', async (_, steps) => {
  const { last, text } = await play([...steps, fromMemory])
  expect([last.status, text.trim()]).toEqual(['succeeded', 'new'])
})

test('a hook that replaces results does not lift the check', async () => {
  const afterToolCall = () => ({ content: '', details: {} })
  expect((await play([read(), byHand, fromMemory], { afterToolCall })).text).toContain('mine')
})

test('the check holds after compaction, in a fork that another runtime runs', async () => {
  const worktree = scratchDir({ f: 'a\n' })
  const dataDir = scratchDir()
  const start = (script) => startRuntime(agentWith(script, { tools: workspaceTools() }), { dataDir })
  const session = await (await start([{ calls: [read()] }, 'done', 'a summary'])).createSession({ worktree })
  await (await session.prompt('go')).result
  expect((await session.compact()).status).toBe('completed')
  byHand(join(worktree, 'f'))
  const fork = await (await start([{ calls: [fromMemory] }, 'done'])).openSession((await session.fork()).id)
  const { messages } = await (await fork.prompt('go')).result
  expect(callsOf(messages).at(-1).content).toContain('Read it again')
})

test('an undo takes back what the model knows together with the file', async () => {
  const { session, turn, byHand, read: textOf } = await startProject({ f: 'a\n' })
  await turn(read())
  await session.revert({ messageId: (await turn(write('f', 'first'))).messageId })
  const { messageId } = await turn(write('f', 'second'))
  expect(textOf('f')).toBe('second')
  await session.revert({ messageId })
  byHand('f', 'mine')
  await turn(fromMemory)
  expect(textOf('f')).toBe('mine')
})
