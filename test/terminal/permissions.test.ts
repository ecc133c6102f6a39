import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags, shellCalls } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasTmux, startPane } from '../support/tmux.ts'

const call = (name, args) => ({ calls: [{ name, args }] })
const touches = (...names) => names.map((name) => shellCalls(`touch ${name}`))

async function inChat(replies, flags, files = {}) {
  const cwd = scratchDir(files)
  const mock = await startMock('openai-compatible', replies)
  const pane = startPane([...modelFlags(mock), ...flags], { cwd })
  await pane.shows('›')
  pane.send('work')
  return { cwd, pane }
}

describe.skipIf(!hasTmux)('permissions in a terminal', () => {
  it('shows the coloured diff of an edit before it is made', async () => {
    const edit = call('edit', { path: 'a.txt', oldText: 'two', newText: '2\x1b[8m' })
    const { cwd, pane } = await inChat([edit, 'Done'], ['--permission-mode', 'ask'], { 'a.txt': 'one\r\ntwo\r\n' })
    await expect
      .poll(() => pane.shows('Make this change?'))
      .toContain('Change a.txt\n  1  one\n  2 -two\n  2 +2\\u001b[8m')
    await expect.poll(() => pane.text('styled')).toContain('\x1b[31m2 -two')
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('one\r\ntwo\r\n')
    pane.send('y')
    await pane.shows('Done')
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('one\r\n2\x1b[8m\r\n')
  })

  it('puts the questions of parallel calls one at a time', async () => {
    const calls = ['a', 'b'].map((name) => ({ name: 'shell', args: { command: `touch ${name}`, parallel: true } }))
    const { cwd, pane } = await inChat([{ calls }, 'Done'], [])
    const [, first] = /\$ touch (.)/.exec(await pane.shows('Run this command?'))
    pane.send('y')
    await pane.shows(`$ touch ${first === 'a' ? 'b' : 'a'}`)
    pane.send('n')
    await pane.shows('Done')
    expect(readdirSync(cwd)).toEqual([first])
  })

  it('asks again about a command that got always, once the breaker is open', async () => {
    const { pane } = await inChat(touches('a', 'x1', 'x2', 'x3', 'a'), ['--deny', 'shell(touch x*)'])
    await pane.shows('$ touch a')
    pane.send('a')
    await pane.shows('3 denials in a row')
    await expect.poll(() => pane.shows('$ touch a')).toContain('Allowed from now on: this exact command.')
  })

  it("shows a sub-agent's output live, and cuts it at Ctrl+C", async () => {
    const command = 'echo $((6*7)); sleep 600'
    const { pane } = await inChat([call('task', { prompt: 'wait' }), shellCalls(command)], [])
    await pane.shows(`$ ${command}`)
    pane.send('y')
    await expect.poll(() => pane.shows('\n    42')).toMatch(/ task wait\n {2}. shell echo/)
    pane.press('C-c')
    await pane.shows(`■ Force stopped\n  cut       task wait\n  cut         shell ${command}`)
  })
})
