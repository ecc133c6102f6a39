import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { filesIn, project, turns } from '../support/project.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasTmux, startPane, WIDTHS } from '../support/tmux.ts'

const SLOW_UNDO = `import { setTimeout } from 'node:timers/promises'
  import { writeFileSync } from 'node:fs'
  import { Agent } from 'belay-agent'
  import { scriptedModel } from 'belay-agent/testing'
  const undo = (_, { signal }) => {
    writeFileSync(new URL('undoing', import.meta.url), '')
    return setTimeout(600_000, undefined, { signal })
  }
  export default new Agent({
    model: scriptedModel([{ calls: [{ name: 'pay' }] }, 'Paid']),
    tools: [{ name: 'pay', description: 'Pays', parameters: { type: 'object' }, execute: () => 'ok', undo }],
  })`

describe.skipIf(!hasTmux).each(WIDTHS)('rewinding at %i columns', (columns) => {
  it('previews each turn, keeps an unticked file, and overwrites only the conflict that it showed', async () => {
    const commands = turns('echo agent > a; echo b > "b é"; echo c > c', 'echo d > d')
    const { cwd, chat } = await project(commands, { a: 'old\n' }, { columns })
    const pane = await chat('-y')
    pane.send('apples')
    await pane.shows('3 files, +3 -1\nTokens')
    pane.send('berries')
    await pane.shows('1 file, +1 -0\nTokens')
    writeFileSync(join(cwd, 'a'), 'mine\n')

    pane.type('my draft')
    pane.press('Escape', 'Escape')
    expect(await pane.shows('Would undo: berries\n  deleted   d')).toMatch(/1 {2}apples +3 files\n❯ 2 {2}berries/)
    pane.type('appl')
    expect(await pane.shows('apples (and 1 later turn)')).toMatch(/conflict {2}a.*-mine\n.*\+old/s)
    pane.press('Enter')
    await pane.shows('❯ Files and chat')
    pane.press('End')
    await pane.shows('❯ Choose files…')
    await pane.shows('deleted   d')
    pane.press('Enter')
    await pane.shows('[x] b é')
    pane.type('b ')
    await pane.shows('[ ] b é')
    await pane.shows('stays     b é')
    pane.press('Enter')
    await expect.poll(() => pane.shows('❯ Files and chat')).toContain('stays     b é')
    pane.press('Enter')
    await pane.shows('❯ Leave it')
    pane.press('Down')
    await pane.shows('overwrite a')

    writeFileSync(join(cwd, 'a'), 'mine again\n')
    pane.press('Enter')
    await pane.shows('Things have changed since that preview')
    await expect.poll(() => pane.shows('❯ Files and chat')).toContain('-mine again')
    expect(Object.keys(filesIn(cwd))).toEqual(['a', 'b é', 'c', 'd'])
    pane.press('Enter')
    await pane.shows('❯ Leave it')
    pane.press('Down')
    await pane.shows('overwrite a')
    pane.press('Enter')
    await pane.shows('› apples\n  my draft')
    expect(filesIn(cwd)).toEqual({ a: 'old\n', 'b é': 'b\n' })
  })

  it('takes back only the files or only the chat, also in a small window, and nothing at Esc or Ctrl+C', async () => {
    const { cwd, chat, mock } = await project([...turns('echo a > a', 'echo b > b'), 'Fine'], {}, { columns })
    const pane = await chat('-y')
    const rewind = async (keys, preview) => {
      pane.send('/rewind')
      await pane.shows('Rewind to before')
      pane.press('Enter')
      await pane.shows('❯ Files and chat')
      pane.press(...keys)
      await pane.shows(preview)
    }
    pane.send('/rewind')
    await pane.shows('There is no turn to rewind to.')
    pane.send('apples')
    await pane.shows('Tokens')
    await rewind(['Down'], 'Would undo: apples (files only)')
    pane.press('Escape')
    await pane.shows('Rewind to before')
    pane.press('C-c')
    await pane.hides('Rewind to before')
    expect(filesIn(cwd)).toEqual({ a: 'a\n' })
    await rewind(['Down'], 'Would undo: apples (files only)')
    pane.press('Enter')
    await pane.shows('Undone: apples (files only)')
    expect(filesIn(cwd)).toEqual({})

    pane.send('berries')
    await expect.poll(() => pane.shows('Tokens')).toMatch(/Tokens.*Tokens/s)
    pane.tmux('resize-window', '-x', '50', '-y', '10')
    await rewind(['Down', 'Down'], 'berries (conversation only)')
    pane.press('Enter')
    await pane.shows('The prompt is back in the input.')
    pane.press('C-u')
    pane.send('cherries')
    await pane.shows('Fine')
    expect(filesIn(cwd)).toEqual({ b: 'b\n' })
    expect(mock.requests.at(-1).text).toContain('apples')
    expect(mock.requests.at(-1).text).not.toContain('berries')
  })

  it('does not open at the second Esc of a stop, and stops a compensation at one Ctrl+C', async () => {
    const { chat } = await project([{ text: 'Half', hold: true }], {}, { columns })
    const pane = await chat()
    pane.send('talk')
    await pane.shows('Half')
    pane.press('Escape', 'Escape')
    await pane.shows('the reply; its text is kept')
    pane.send('/mode')
    expect(await pane.shows('The permission mode is')).not.toContain('Rewind')

    const home = scratchDir({ 'agent.mjs': SLOW_UNDO })
    const paying = startPane(['-y', '--agent', join(home, 'agent.mjs')], { columns })
    await paying.shows('›')
    paying.send('pay')
    await paying.shows('Tokens')
    paying.send('/undo')
    await expect.poll(() => existsSync(join(home, 'undoing'))).toBe(true)
    paying.press('C-c')
    await paying.shows('To skip it: /undo --skip')
    paying.send('/undo --skip')
    await paying.shows('Partly undone: pay')
  })
})
