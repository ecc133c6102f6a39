import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { filesIn, project, turns } from '../support/project.ts'
import { hasTmux } from '../support/tmux.ts'

describe.skipIf(!hasTmux)('undo in the chat', () => {
  it('shows a diff in colour, hands the prompt back, and tells a later chat of the pending undo', async () => {
    const { cwd, chat } = await project(turns('echo new > a', 'echo b > b'), { a: 'old\n' })
    const pane = await chat('-y')
    pane.send('first')
    await pane.shows('1 file, +1 -1\nTokens')
    pane.send('/diff')
    await pane.shows('a modified, +1 -1\n@@ -1,1 +1,1 @@\n-old\n+new')
    expect(pane.text('styled')).toMatch(/\[31m\S*-old\n\S*\[32m\S*\+new/)
    pane.send('second')
    await pane.shows('1 file, +1 -0\nTokens')
    pane.send('/undo')
    expect(await pane.shows('/redo.\n\n› second')).toMatch(/› second$/)
    pane.send('/undo')
    await pane.shows('/redo.\n\n› first')
    expect(filesIn(cwd)).toEqual({ a: 'old\n' })
    pane.send('/exit')
    await pane.shows('[exit 0]')

    const later = await chat('-c')
    expect(await later.shows('An undo of 2 turns is pending.')).not.toContain('second')
    later.send('/redo')
    await later.shows('Redone: first')
    expect(filesIn(cwd)).toEqual({ a: 'new\n', b: 'b\n' })
  })

  it('asks about a conflict, and takes Esc for no', async () => {
    const { cwd, chat } = await project(turns('echo agent > a; echo b > b'), { a: 'old\n' })
    const pane = await chat('-y')
    pane.send('work')
    await pane.shows('Tokens')
    writeFileSync(join(cwd, 'a'), 'mine\n')
    pane.send('/undo')
    await pane.shows('undo in:\n  a\nWhat about those files? [s]kip [o]verwrite [c]ancel')
    pane.press('Escape')
    await pane.shows('The undo is cancelled.')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n', b: 'b\n' })
    pane.send('/undo')
    await pane.shows('What about those files?')
    pane.send('s')
    await pane.shows('skipped   a')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n' })
  })
})
