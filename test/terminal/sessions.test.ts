import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { shellCalls } from '../support/cli.ts'
import { project } from '../support/project.ts'
import { isRunning } from '../support/scratch.ts'
import { hasTmux, startPane } from '../support/tmux.ts'

const WAIT = 'echo $((6*7)); until [ -e go ]; do sleep 0.05; done'

/** The chat lists a waiting prompt at once, before the session has it. */
const untilStored = (session, prompts) => expect.poll(async () => (await session.state()).waiting).toHaveLength(prompts)

describe.skipIf(!hasTmux)('sessions in the chat', () => {
  it('stores no session without a prompt, and one for each /new that has some', async () => {
    const { cwd, dataDir, chat, list, mock } = await project(['One', 'Two'])
    const pane = await chat()
    pane.send('/mode ask')
    await pane.shows('The permission mode is ask.')
    expect(await list()).toEqual([])
    pane.send('apples')
    await expect.poll(() => pane.shows('Tokens:')).toMatch(/One\n\nTokens: \d+ in.*, \d+ out/)
    pane.send('/new')
    pane.send('berries')
    await pane.shows('Two\n\nTokens')
    pane.send('/new')
    pane.send('/exit')
    await pane.shows('[exit 0]')
    expect(mock.requests[1].text).not.toContain('apples')
    expect(await list()).toMatchObject([{ title: 'berries' }, { title: 'apples' }])
    const listing = startPane(['sessions', '--data-dir', dataDir], { cwd })
    expect(await listing.shows('[exit 0]')).toMatch(
      /^berries\n {2}ses_\S+ {2}\d{4}-\d\d-\d\d \d\d:\d\d {2}idle\napples/,
    )
  })

  it('lists, reads and ends a background command', async () => {
    const args = { command: 'echo pid $$; exec sleep 600', background: true }
    const { chat, belay } = await project([{ calls: [{ name: 'shell', args }] }, 'Serving'])
    const pane = await chat('-y')
    pane.send('serve')
    await pane.shows('Tokens:')
    pane.send('/commands')
    const [, id] = /(bg-\w+) +agent +running/.exec(await pane.shows('agent  running'))
    await expect.poll(async () => (await belay('commands', id)).stdout).toContain('pid ')
    pane.send(`/commands ${id}`)
    const [, pid] = /\npid (\d+)/.exec(await pane.shows('\npid '))
    expect(isRunning(pid)).toBe(true)
    pane.send(`/commands stop ${id}`)
    await pane.shows('agent  stopped')
    expect(isRunning(pid)).toBe(false)
  })

  it('steers the running turn, and runs a queued prompt after it', async () => {
    const { cwd, chat, mock, open } = await project([shellCalls(WAIT), 'Steered', 'Next'])
    const pane = await chat('-y')
    pane.send('work')
    await pane.shows('\n  42')
    pane.send('later')
    pane.type('go left')
    pane.press('C-s')
    pane.send('/steer and up')
    await pane.shows('queued: later\nsteering: go left\nsteering: and up')
    await untilStored(await open(), 3)
    writeFileSync(join(cwd, 'go'), '')
    await expect.poll(() => pane.shows('Next')).toMatch(/› go left\n\n› and up\n\nSteered\n.*› later\n\nNext/s)
    await expect.poll(() => pane.text()).not.toMatch(/queued|steering/)
    expect(mock.requests[1].text).toContain('go left')
    expect(mock.requests[1].text).not.toContain('later"')
    mock.assertAppendOnly()
  })

  it('hands a queued prompt back when the turn fails', async () => {
    const { cwd, chat, mock, open } = await project([shellCalls(WAIT), { error: { status: 401 } }])
    const pane = await chat('-y')
    pane.send('work')
    await pane.shows('\n  42')
    pane.send('later')
    await pane.shows('queued: later')
    await untilStored(await open(), 1)
    writeFileSync(join(cwd, 'go'), '')
    await expect.poll(() => pane.shows('› later')).toMatch(/HTTP 401.*› later$/s)
    expect(mock.requests).toHaveLength(2)
  })

  it('is stopped from a second terminal, and both get the queued prompt', async () => {
    const { chat, belay, open } = await project([shellCalls(WAIT)])
    const pane = await chat('-y')
    pane.send('work')
    await pane.shows('\n  42')
    pane.send('later')
    const session = await open()
    await untilStored(session, 1)
    expect((await belay('stop', '--mode', 'force')).stdout).toBe(`Not sent: later\nStopped ${session.id}.\n`)
    await expect.poll(() => pane.shows('› later')).toContain(`■ Force stopped\n  cut       shell ${WAIT}`)
  })

  it('goes on after kill -9, with a recap and the unsent prompt', async () => {
    const { cwd, chat, mock, open } = await project([shellCalls(`echo $$ > pid; ${WAIT}`), 'Back'])
    const first = await chat('-y')
    first.send('work')
    await first.shows('\n  42')
    first.send('later')
    await untilStored(await open(), 1)
    const command = Number(readFileSync(join(cwd, 'pid'), 'utf8'))
    const shell = first.tmux('display', '-p', '#{pane_pid}').trim()
    process.kill(Number(execFileSync('ps', ['-o', 'pid=', '--ppid', shell])), 'SIGKILL')
    await first.shows('[exit 137]')

    const second = await chat('--continue')
    await expect
      .poll(() => second.shows('› later'))
      .toMatch(/accept-edits.*› work\n.*■ Force stopped by a shutdown.*cut +shell echo/s)
    await expect.poll(() => isRunning(command)).toBe(false)
    second.press('Enter')
    await second.shows('Back')
    mock.assertAppendOnly()
  })

  it('compacts on request, and changes nothing if that is stopped', async () => {
    const { chat, mock } = await project(['Long answer', { text: 'Half', hold: true }, 'The gist', 'Fine'])
    const pane = await chat()
    pane.send('talk')
    await pane.shows('Tokens')
    pane.send('/compact')
    await pane.shows('Compacting')
    await expect.poll(() => mock.requests).toHaveLength(2)
    pane.press('Escape')
    await pane.shows('■ Stopped. The conversation is as it was.\nTokens: incomplete')
    pane.send('/compact')
    await pane.shows('  The gist\n\nTokens')
    pane.send('more')
    await pane.shows('Fine')
    expect(mock.requests[2].text).toContain('Long answer')
    expect(mock.requests[3].text).not.toContain('Long answer')
  })

  it('withdraws a question that another process answers, and remembers its always in a later command', async () => {
    const { cwd, chat, run, open } = await project([shellCalls('touch a'), 'Done', shellCalls('touch a'), 'Again'])
    const pane = await chat()
    pane.send('work')
    await pane.shows('Run this command?')
    const session = await open()
    await expect.poll(() => session.pendingPermissions()).toHaveLength(1)
    await session.replyPermission((await session.pendingPermissions())[0].requestId, 'always')
    await expect.poll(() => pane.shows('Tokens')).not.toContain('Run this command?')
    expect(existsSync(join(cwd, 'a'))).toBe(true)
    expect((await run('again', '-c')).stderr).toContain('✓ shell touch a')
  })

  it('finds the breaker of an earlier command open, and closes it with /mode', async () => {
    const touches = ['a', 'b', 'c', 'd'].map((name) => shellCalls(`touch ${name}`))
    const { cwd, chat, run } = await project([...touches, 'Done'])
    await run('go')
    const pane = await chat('-c')
    await pane.shows('The breaker is open')
    pane.send('/mode auto')
    pane.send('go on')
    await pane.shows('Done')
    expect(readdirSync(cwd)).toEqual(['d'])
  })
})
