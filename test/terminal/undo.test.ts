import { execFileSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags } from '../support/cli.ts'
import { filesIn, project, turns } from '../support/project.ts'
import { COMPARED } from '../support/recording.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasTmux, startPane } from '../support/tmux.ts'

describe.skipIf(!hasTmux)('undo in the chat', () => {
  it('counts the files that it has no room for, and shows one that is named', async () => {
    const { chat } = await project(turns('for n in $(seq 100 349); do echo text $n > $n; done'), {})
    const pane = await chat('-y')
    pane.send('go')
    await pane.shows('250 files, +250 -0\nTokens')
    pane.send('/diff')
    await pane.shows('… 50 more files; belay diff | less shows them all')
    pane.send('/diff 349')
    await pane.shows('+text 349\n\n1 file, +1 -0')
  })

  it('shows a diff in colour, hands the prompt back, and tells a later chat of the pending undo', async () => {
    const { cwd, chat } = await project(turns('echo new > a', 'echo b > b'), { a: 'old\n' })
    const pane = await chat('-y')
    pane.send('first')
    await pane.shows('1 file, +1 -1\nTokens')
    pane.send('/diff')
    await pane.shows('a modified, +1 -1\n1 -old\n1 +new')
    // tmux writes only changes of colour, and the line above the diff ends in red.
    await expect.poll(() => pane.text('styled')).toMatch(/\[31m-1\n1 -old\n\S*\[32m\S*1 \+new/)
    pane.send('second')
    await pane.shows('1 file, +1 -0\nTokens')
    pane.send('/undo')
    await expect.poll(() => pane.shows('/redo.\n\n› second')).toMatch(/› second$/)
    pane.send('/undo')
    await pane.shows('/redo.\n\n› first')
    expect(filesIn(cwd)).toEqual({ a: 'old\n' })
    pane.press('C-d')
    expect(await pane.shows('[exit 0]')).toContain('Not sent: first')

    const later = await chat('-c')
    expect(await later.shows('An undo of 2 turns is pending.')).not.toContain('second')
    later.send('/redo')
    await later.shows('Redone: first')
    expect(filesIn(cwd)).toEqual({ a: 'new\n', b: 'b\n' })
  })

  it('asks about a conflict, takes Esc for no, and asks again if the files change meanwhile', async () => {
    const { cwd, chat } = await project(turns('echo agent > a; echo b > b'), { a: 'old\n' })
    const pane = await chat('-y')
    pane.send('work')
    await pane.shows('Tokens')
    writeFileSync(join(cwd, 'a'), 'mine\n')
    pane.send('/undo')
    await pane.shows('What about the conflicts? [s]kip [o]verwrite [c]ancel')
    pane.press('Escape')
    await pane.shows('The undo is cancelled.')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n', b: 'b\n' })
    pane.send('/undo')
    await pane.shows('What about the conflicts?')
    writeFileSync(join(cwd, 'b'), 'mine too\n')
    pane.send('o')
    await pane.shows('conflict  b')
    await expect.poll(() => pane.shows('What about the conflicts?')).toContain('Things have changed since that preview')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n', b: 'mine too\n' })
    pane.send('s')
    await pane.shows('Partly undone: work\n  stays     a')
    expect(filesIn(cwd)).toEqual({ a: 'mine\n', b: 'mine too\n' })
  })

  it('says that it has ended a background command, when what that wrote as it ended is in the way', async () => {
    const ready = join(scratchDir(), 'ready')
    const args = { command: `trap 'echo bye > a; exit' TERM; : > ${ready}; sleep 600 & wait`, background: true }
    const edit = `until [ -e ${ready} ]; do sleep 0.01; done; echo agent > a`
    const { chat } = await project(
      [{ calls: [{ name: 'shell', args }] }, ...turns(edit)],
      { a: 'a\n' },
      { columns: 200 },
    )
    const pane = await chat('-y')
    pane.send('serve')
    await pane.shows('Tokens')
    pane.send('/undo')
    expect(await pane.shows('What about the conflicts?')).toMatch(/The background command "trap .* has been ended/)
  })

  it('lists a change outside the folder, finishes the undo with --outside, and points to the trash', async () => {
    const { cwd, chat } = await project(turns('echo good > good', 'echo o > ../o'), { 'app/a': 'a\n' })
    execFileSync('git', ['init', '-q'], { cwd })
    const pane = await chat('-y', '-C', 'app')
    pane.send('first')
    await pane.shows('1 file, +1 -0\nTokens')
    pane.send('second')
    await expect.poll(() => pane.shows('Tokens')).toMatch(/Tokens.*Tokens/s)
    pane.send('/diff')
    await pane.shows('Changed outside the folder')
    pane.send('/undo')
    await pane.shows('To take back what is outside too: /undo --outside')
    await pane.shows('/redo.\n\n› second')
    pane.send('/undo --outside')
    await pane.shows('Undone: second')
    expect(['o', 'app/good'].map((path) => existsSync(join(cwd, path)))).toEqual([false, true])
    pane.send('/redo')
    await pane.shows('Redone: second')
    pane.send('/redo')
    await pane.shows('is in the trash: /trash')
  })

  it('brings back the folder that the chat itself runs in', async () => {
    const { mock } = await project(turns('cd .. && rm -rf project'))
    const parent = scratchDir({ 'project/a': 'old\n' })
    const cwd = join(parent, 'project')
    const pane = startPane(['-y', ...modelFlags(mock)], { cwd })
    await pane.shows('›')
    pane.send('work')
    await pane.shows('1 file, +0 -1\nTokens')
    pane.send('/undo')
    await pane.shows('Undone: work')
    expect(filesIn(cwd)).toEqual({ a: 'old\n' })
  })

  it('takes back chosen paths and turns, and finds a file in the trash of an earlier session', async () => {
    const { cwd, chat } = await project(turns('echo a > a; echo b > "b b"', 'echo c > c'), {}, COMPARED)
    const pane = await chat('-y')
    pane.send('first')
    await pane.shows('2 files, +2 -0\nTokens')
    pane.send('second')
    await pane.shows('1 file, +1 -0\nTokens')
    pane.send('/undo c')
    await pane.shows('Undone: chosen paths only\n  deleted   c (?)')
    pane.send('/undo --to 1 --only files --keep "b b"')
    expect(await pane.shows('deleted   a')).not.toContain('The prompt is back')
    expect(filesIn(cwd)).toEqual({ 'b b': 'b\n' })
    pane.send('/log')
    await pane.shows('first\n  added     a (undone)\n  added     b b\n2  ')
    pane.send('/undo --nonsense')
    await pane.shows("unknown option '--nonsense'")
    pane.send('/new')
    pane.send('/trash')
    await pane.shows('replaced or deleted by an undo')
    pane.send('/trash restore c')
    await pane.shows('Restored c')
    expect(filesIn(cwd)).toEqual({ 'b b': 'b\n', c: 'c\n' })
  })
})
