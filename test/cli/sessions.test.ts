import { readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags, runCli, shellCalls, startCli } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { linesOf, project } from '../support/project.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'

describe('sessions on the command line', () => {
  it('continues the latest session of the folder, or a named one from anywhere', async () => {
    const { cwd, dataDir, mock, run, list, belay } = await project(['A1', 'B1', 'B2', shellCalls('touch here'), 'A2'])
    const [{ sessionId }] = linesOf((await run('apples', '--json')).stdout)
    await run('berries')
    await run('more', '--continue')
    expect(mock.requests[2].text).toContain('berries')
    expect(mock.requests[2].text).not.toContain('apples')

    const elsewhere = ['--session', sessionId, '--data-dir', dataDir, '-y', ...modelFlags(mock)]
    await runCli(['run', 'again', ...elsewhere], { cwd: scratchDir() })
    expect(mock.requests[3].text).toContain('apples')
    expect(readdirSync(cwd)).toEqual(['here'])

    const link = join(scratchDir(), 'link')
    symlinkSync(cwd, link)
    expect(await list('--cwd', link)).toMatchObject([{ id: sessionId, title: 'apples' }, { title: 'berries' }])
    expect(await list('--cwd', dataDir)).toEqual([])
    expect((await belay('sessions', '--all', '--cwd', dataDir)).stdout).toContain(`idle  apples\n  ${cwd}\n`)
  })

  it.each([
    [['run', 'go', '-m', 'demo', '--continue'], 1, 'There is no session in'],
    [['stop', '--session', 'nope'], 1, 'There is no session "nope"'],
    [['stop', '--mode', 'hard'], 2, 'force'],
    [['--continue', '--session', 'a'], 2, 'cannot be used with'],
    [['--context-window', '200k'], 2, 'a whole number of tokens'],
  ])('refuses %j with %i', async (args, code, message) => {
    expect(await runCli(args)).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) })
  })

  it('refuses a busy session without touching its mode, and stops it with no model', async () => {
    const { start, run, belay, open } = await project([{ text: 'So far', hold: true }])
    const first = start('go')
    await first.printed('So far')
    const session = await open()
    const second = await run('me too', '--continue', '--yes')
    expect(second).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/busy.*belay stop --session ses/) })
    expect((await session.state()).permissions.mode).toBeUndefined()

    expect(await belay('stop')).toEqual({ code: 0, stdout: `Stopped ${session.id}.\n`, stderr: '' })
    expect(await first.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('■ Stopped') })
    expect((await belay('stop')).stdout).toContain('Nothing is running')
  })

  it.each([
    ['SIGTERM', 143],
    ['SIGHUP', 129],
  ])('stores the cut reply at %s', async (signal, code) => {
    const { start, open } = await project([{ text: 'So far', hold: true }])
    const cli = start('go')
    await cli.printed('So far')
    cli.child.kill(signal)
    expect((await cli.ended).code).toBe(code)
    const [prompt, reply] = await (await open()).messages()
    // Recovery after a crash would have given a reason.
    expect(prompt.outcome).toEqual({ status: 'aborted', cause: { source: 'shutdown' } })
    expect(reply.parts).toContainEqual(expect.objectContaining({ text: 'So far' }))
  })

  it('stores no mode that a flag gave, and lets a flag replace a stored one', async () => {
    const write = (path) => ({ calls: [{ name: 'write', args: { path, content: '' } }] })
    const calls = [shellCalls('touch a'), shellCalls('touch b'), write('c'), shellCalls('touch d')]
    const { cwd, run, open } = await project(calls.flatMap((call) => [call, 'Done']))
    await run('go', '-y')
    const session = await open()
    expect((await session.state()).permissions.mode).toBeUndefined()
    for (const [stored, flags, left] of [
      ['auto', [], undefined],
      ['ask', [], 'ask'],
      ['ask', ['-y'], undefined],
    ]) {
      await session.setPermissionMode(stored)
      expect((await run('go', '-c', ...flags)).stdout).toBe('Done\n')
      expect((await session.state()).permissions.mode).toBe(left)
    }
    expect(readdirSync(cwd)).toEqual(['a', 'd'])
  })

  it("stops following a command's output quietly when the reader has gone", async () => {
    const args = { command: 'while :; do echo tick; sleep 0.05; done', background: true }
    const { cwd, dataDir, start, belay } = await project([
      { calls: [{ name: 'shell', args }] },
      { text: 'Up', hold: true },
    ])
    await start('go', '-y').printed('Up')
    const [{ id }] = linesOf((await belay('commands', '--json')).stdout)
    const reader = startCli(['commands', id, '--follow', '--data-dir', dataDir], { cwd })
    await reader.printed('tick')
    reader.child.stdout.destroy()
    expect(await reader.ended).toMatchObject({ code: 0, stderr: '' })
  })

  it('summarises near --context-window', async () => {
    const { mock, run } = await project(['word '.repeat(2000), 'The gist', 'Done'])
    await run('talk')
    expect((await run('more', '-c', '--context-window', '10')).stderr).toMatch(/Compacted.*\n {2}The gist/)
    expect(mock.requests[2].text).not.toContain('word word')
  })

  it('keeps a background command from turn to turn, and ends it at exit', async () => {
    const command = 'echo $$ > pid; exec sleep 600'
    const check = shellCalls('until [ -s pid ]; do sleep 0.05; done; kill -0 $(cat pid) && echo alive $(cat pid)')
    const replies = [{ calls: [{ name: 'shell', args: { command, background: true } }] }, 'Up', check, 'Done']
    const mock = await startMock('openai-compatible', replies)
    const { stderr } = await runCli(['-y', ...modelFlags(mock)], { cwd: scratchDir(), input: 'start\ncheck\n' })
    expect(isRunning(/alive (\d+)/.exec(stderr)[1])).toBe(false)
  })
})
