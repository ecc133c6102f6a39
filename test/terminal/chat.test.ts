import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags, shellCalls } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { hasTmux, startPane } from '../support/tmux.ts'

const WAIT = 'echo $((6*7)); until [ -e go ]; do sleep 0.05; done'

async function openChat(replies, { flags = [], env = {}, files = {} } = {}) {
  const cwd = scratchDir(files)
  const mock = await startMock('openai-compatible', replies)
  const pane = startPane([...modelFlags(mock), ...flags], { cwd, env })
  await pane.shows('›')
  return { cwd, mock, pane }
}

describe.skipIf(!hasTmux)('the chat in a terminal', () => {
  it('cuts a reply at Esc, and goes on with its text', async () => {
    const { mock, pane } = await openChat([{ text: 'Half a thought', hold: true }, 'The rest'])
    pane.send('think')
    await pane.shows('Half a thought')
    pane.press('Escape')
    await pane.shows('■ Stopped\n  cut       the reply; its text is kept')
    expect(await mock.requests[0].closed).toMatchObject({ byClient: true })

    pane.send('go on')
    await pane.shows('The rest')
    expect(mock.requests[1].text).toContain('Half a thought')
    mock.assertAppendOnly()
  })

  it('lets a running tool finish at Esc, and skips the next', async () => {
    const { cwd, pane } = await openChat([shellCalls(WAIT, 'touch later')], { flags: ['--yes'] })
    pane.send('work')
    await pane.shows('\n  42')
    pane.press('Escape')
    await pane.shows('Stopping')
    writeFileSync(join(cwd, 'go'), '')
    await pane.shows(`■ Stopped\n  finished  shell ${WAIT}\n  skipped   shell touch later`)
    expect(readdirSync(cwd)).toEqual(['go'])
  })

  it('forces at Ctrl+C, hands a queued prompt back, and exits at the second Ctrl+C', async () => {
    const { mock, pane } = await openChat([shellCalls(WAIT)], { flags: ['--yes'] })
    pane.send('work')
    await pane.shows('\n  42')
    pane.send('then this')
    await pane.shows('queued: then this')
    pane.press('C-c')
    await pane.shows(`■ Force stopped\n  cut       shell ${WAIT}`)
    await pane.shows('› then this')
    pane.press('C-c')
    expect(await pane.shows('[exit 130]')).toContain('Not sent: then this')
    expect(mock.requests).toHaveLength(1)
  })

  it('runs only the commands that get a yes, and asks no more about one that got always', async () => {
    const replies = ['a', 'b', 'c', 'c', 'd'].map((name) => shellCalls(`touch ${name}`))
    const { cwd, pane } = await openChat([...replies, 'All done', shellCalls('touch c'), 'Done again'])
    pane.send('work')
    for (const [name, answer] of Object.entries({ a: 'y', b: 'n', c: 'always', d: 'y' })) {
      await pane.shows(`$ touch ${name}`)
      pane.send(answer)
    }
    await pane.shows('All done')
    expect(readdirSync(cwd)).toEqual(['a', 'c', 'd'])
    pane.send('again')
    await expect.poll(async () => (await pane.shows('Done again')).match(/✓ shell touch c/g)).toHaveLength(3)
  })

  it('shows all of a command taller than the screen before it asks', async () => {
    const lines = Array.from({ length: 40 }, (_, index) => `echo ${index}`)
    const { pane } = await openChat([shellCalls(lines.join('\n'))])
    pane.send('work')
    await expect.poll(() => pane.shows('Run this command?')).toContain(`$ ${lines.join('\n  ')}`)
  })

  it('ends a running command when its window is closed', async () => {
    const { cwd, pane } = await openChat([shellCalls(`echo $$ > pid; ${WAIT}`)], { flags: ['--yes'] })
    pane.send('work')
    await pane.shows('\n  42')
    const pid = Number(readFileSync(join(cwd, 'pid'), 'utf8'))
    pane.tmux('new-window', 'cat', ';', 'kill-window', '-t', '0')
    await expect.poll(() => isRunning(pid)).toBe(false)
  })

  it('withdraws the question at Esc, and runs nothing', async () => {
    const { cwd, pane } = await openChat([shellCalls('touch a')])
    pane.send('work')
    await pane.shows('Run this command?')
    pane.press('Escape')
    await expect.poll(() => pane.shows('■ Stopped\n  skipped   shell touch a')).not.toContain('Run this command?')
    expect(existsSync(join(cwd, 'a'))).toBe(false)
  })

  it('keeps the draft, and what was typed at a question, when the question is withdrawn', async () => {
    const { cwd, pane } = await openChat([shellCalls(WAIT), shellCalls('touch a')])
    pane.send('work')
    await pane.shows('Run this command?')
    pane.send('y')
    await pane.shows('\n  42')
    pane.type('option')
    await pane.shows('› option')
    writeFileSync(join(cwd, 'go'), '')
    await pane.shows('$ touch a\nRun this command?')
    pane.type(' a')
    await pane.shows('›  a')
    pane.press('Escape')
    await pane.shows('› option a')
    expect(readdirSync(cwd)).toEqual(['go'])
  })

  it('keeps a mistyped command for editing, and sends it only at a second Enter', async () => {
    const { mock, pane } = await openChat(['Freed', 'Fixed'])
    pane.send('/mdoe ask')
    await pane.shows('There is no command /mdoe. Did you mean /mode?')
    await expect.poll(pane.text).toMatch(/› \/mdoe ask$/)
    pane.press('Home', 'Right', 'Right', 'DC', 'Right', 'd', 'Enter')
    await pane.shows('The permission mode is ask.')
    pane.send('/tmp is full')
    await pane.shows('Freed')
    pane.send('/login is broken')
    await pane.shows('Did you mean /log?')
    pane.press('Enter')
    await pane.shows('Fixed')
    expect(mock.requests.map(({ body }) => body.messages.at(-1).content)).toEqual(['/tmp is full', '/login is broken'])
  })

  it('breaks the line at Shift+Enter or after a backslash, and prints a cleared draft at the exit', async () => {
    const { pane } = await openChat([])
    pane.send('one\\')
    pane.type('two\x1b[13;2uthree\x1b[27;2;13~four')
    await pane.shows('› one\n  two\n  three\n  four')
    pane.press('C-c', 'C-c')
    expect(await pane.shows('[exit 130]')).toContain('Not sent: one\n  two\n  three\n  four')
  })

  it('sends a paste of several lines as one prompt, at Enter', async () => {
    const { mock, pane } = await openChat(['Got it'])
    pane.paste('first\n\tsecond 日本語\n')
    pane.type('third')
    await pane.shows('› first\n      second 日本語\n  third')
    pane.press('Enter')
    await pane.shows('Got it')
    expect(mock.requests.map(({ body }) => body.messages.at(-1).content)).toEqual(['first\n\tsecond 日本語\nthird'])
    pane.press('C-d')
    await pane.shows('[exit 0]')
  })

  it.each([
    [{}, true],
    [{ NO_COLOR: '1' }, false],
  ])('ignores the escape codes of a tool, and with %j has colour: %s', async (env, coloured) => {
    const files = { codes: '\x1b]2;hijacked\x07\x1b[2J\x1b[35mplain\n' }
    const { pane } = await openChat([shellCalls('cat codes'), 'Seen'], { flags: ['--yes'], env, files })
    pane.send('work')
    await expect.poll(() => pane.shows('Seen')).toContain('› work\n\n✓ shell cat codes\n  plain')
    expect(pane.tmux('display', '-p', '#{pane_title}')).not.toContain('hijacked')
    expect(pane.text('styled')).not.toContain('\x1b[35m')
    expect(pane.text('styled').includes('\x1b[')).toBe(coloured)
  })

  it('shows each word of a reply taller than the screen exactly once', async () => {
    const words = Array.from({ length: 600 }, (_, index) => `w${index}`)
    const { pane } = await openChat([{ text: words.map((word) => `${word} `) }])
    pane.send('talk')
    // The random name of the folder, above the prompt, may look like one of the words.
    const reply = async () => (await pane.shows('w599')).split('› talk')[1]
    await expect.poll(async () => (await reply()).match(/w\d+/g)).toEqual(words)
  })

  it('ends belay run with 130 at Ctrl+C', async () => {
    const mock = await startMock('openai-compatible', [shellCalls(WAIT)])
    const pane = startPane(['run', 'work', ...modelFlags(mock)])
    await pane.shows('Run this command?')
    pane.send('y')
    await pane.shows('\n  42')
    pane.press('C-c')
    expect(await pane.shows('[exit 130]')).toContain(`■ Force stopped\n  cut       shell ${WAIT}`)
  })

  it('opens with the demo model in a scratch project', async () => {
    const pane = startPane(['--model', 'demo'])
    await expect.poll(() => pane.shows('›')).toMatch(/demo-projects\/cart-.*\[demo model\].*fix the failing test/s)
  })
})
