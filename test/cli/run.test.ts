import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { FALLING_BACK, modelFlags, runCli, shellCalls, startCli } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'

const eventsOf = (stdout) =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))

describe('belay run in a pipe', () => {
  it.each([
    ['anthropic', 'ANTHROPIC_API_KEY'],
    ['openai', 'OPENAI_API_KEY'],
    ['google', 'GOOGLE_GENERATIVE_AI_API_KEY'],
    ['openai-compatible', 'OPENAI_COMPATIBLE_API_KEY'],
  ])('edits a real file through %s, with only the reply on standard output', async (provider, variable) => {
    const cwd = scratchDir({ 'a.txt': 'one\n' })
    const edit = { name: 'edit', args: { path: 'a.txt', oldText: 'one', newText: 'two' } }
    const mock = await startMock(provider, [{ calls: [edit] }, { text: ['It is ', 'done.'] }])
    const env = { [variable]: 'the-key' }
    const { code, stdout, stderr } = await runCli(['run', 'go', '--cwd', cwd, ...modelFlags(mock, provider)], { env })

    expect({ code, stdout }).toEqual({ code: 0, stdout: 'It is done.\n' })
    expect(stderr).toContain('✓ edit a.txt\n  -one\n  +two\n')
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('two\n')
    expect(JSON.stringify(mock.requests[0].headers)).toContain('the-key')
    mock.assertAppendOnly()
  })

  it('takes the prompt from standard input, and prints one event a line with --json', async () => {
    const mock = await startMock('openai-compatible', ['Hello'])
    const { code, stdout, stderr } = await runCli(['run', '-', '--json', ...modelFlags(mock)], { input: 'from a pipe' })
    const events = eventsOf(stdout)

    expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
    expect(mock.requests[0].text).toContain('from a pipe')
    expect(events[0].type).toBe('run-start')
    expect(events.at(-1)).toMatchObject({ type: 'finish', status: 'completed' })
    for (const { sessionId } of events) expect(sessionId).toMatch(/^ses/)
  })

  it('says that a reply was empty, and exits with 1', async () => {
    const mock = await startMock('openai-compatible', [{ reasoning: 'Hm' }])
    const ended = await runCli(['run', 'go', ...modelFlags(mock)])
    expect(ended).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('only reasoning, and no answer') })
  })

  it('gives up on a silent model after --stall-timeout', async () => {
    const mock = await startMock('openai-compatible', [{ text: 'Hm', hold: true }])
    const cli = startCli(['run', 'go', '--json', '--stall-timeout', '0.5', ...modelFlags(mock)])
    await expect(cli.printed('nothing came for 500 ms')).resolves.toBeUndefined()
  })

  it('ends a turn that repeats itself after --max-repeats', async () => {
    const mock = await startMock(
      'openai-compatible',
      Array(8).fill({ calls: [{ name: 'read', args: { path: 'no' } }] }),
    )
    const { code, stderr } = await runCli(['run', 'go', '--max-repeats', '2', ...modelFlags(mock)])
    expect([code, stderr]).toEqual([1, expect.stringContaining('read for 2 steps')])
  })

  it.each([
    ['UTF-8', 'Indent with café.\n'],
    ['UTF-8 with a BOM', '\ufeffIndent with café.\r\n'],
    ['UTF-16', Buffer.from('\ufeffIndent with café.\r\n', 'utf16le')],
  ])('gives the model an AGENTS.md saved as %s', async (_, content) => {
    const mock = await startMock('openai-compatible', ['Yes'])
    await runCli(['run', 'go', ...modelFlags(mock)], { cwd: scratchDir({ 'AGENTS.md': content }) })
    expect(mock.requests[0].body.messages[0].content).toMatch(/coding agent.*AGENTS\.md:\n\nIndent with café\.$/s)
  })

  it('denies shell commands without --yes, and says how to allow them', async () => {
    const cwd = scratchDir()
    const mock = await startMock('openai-compatible', [shellCalls('touch ran'), 'I could not.'])
    const { stderr } = await runCli(['run', 'go', ...modelFlags(mock)], { cwd })
    expect(stderr).toMatch(/denied: shell touch ran\n.*--yes, or:\n {2}--allow 'shell\(touch ran\)'\n$/s)
    expect(existsSync(join(cwd, 'ran'))).toBe(false)
  })

  it.each([[[]], [['--json']]])('lets no escape code of a tool or the model through, with %j', async (flags) => {
    const codes = '\x1b[31mred\x1b[0m\x1b]0;title\x07\x9b'
    const mock = await startMock('openai-compatible', [shellCalls('cat codes'), codes])
    const cwd = scratchDir({ codes })
    const { stdout, stderr } = await runCli(['run', 'go', '--yes', ...flags, ...modelFlags(mock)], { cwd })
    expect(stdout).toContain('red')
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/\p{Control}/u)
  })

  it('runs the agent that --agent exports', async () => {
    const dist = new URL('../../dist/exports/', import.meta.url)
    const module = `import { Agent } from '${dist}core.js'
      import { scriptedModel } from '${dist}testing.js'
      export default new Agent({ model: scriptedModel(['My own']) })`
    const result = await runCli(['run', 'go', '--agent', 'mine.mjs'], { cwd: scratchDir({ 'mine.mjs': module }) })
    expect(result).toEqual({ code: 0, stdout: 'My own\n', stderr: '' })
  })

  it("says that a fallback took over, and that the agent's stop condition ended the turn", async () => {
    const cwd = scratchDir({ 'mine.mjs': FALLING_BACK })
    const { code, stdout, stderr } = await runCli(['run', 'go', '--agent', 'mine.mjs'], { cwd })
    expect([code, stdout]).toEqual([1, expect.stringContaining('Kept')])
    expect(stderr).toMatch(/discarded.*scripted\/second takes over.*Stopped by the agent's stop condition/s)
  })

  it('chats with one prompt a line', async () => {
    const mock = await startMock('openai-compatible', ['First', 'Second'])
    expect(await runCli(modelFlags(mock), { input: 'a\n\nb\n' })).toMatchObject({ code: 0, stdout: 'First\nSecond\n' })
    mock.assertAppendOnly()
  })
})

describe('ending belay run from outside', () => {
  it('cuts the stream at SIGINT, and keeps the text', async () => {
    const mock = await startMock('openai-compatible', [{ text: 'So far', hold: true }])
    const cli = startCli(['run', 'go', ...modelFlags(mock)])
    await cli.printed('So far')
    cli.child.kill('SIGINT')

    const account = expect.stringMatching(/Aborted\n +cut +the reply; its text is kept/)
    expect(await cli.ended).toEqual({ code: 130, stdout: 'So far\n', stderr: account })
    expect(await mock.requests[0].closed).toMatchObject({ byClient: true })
  })

  it.each([
    ['SIGINT', 130, 'user'],
    ['SIGTERM', 143, 'shutdown'],
  ])('kills a running command at %s, and exits with %i', async (signal, exitCode, source) => {
    const mock = await startMock('openai-compatible', [shellCalls('echo $$; exec sleep 600', 'echo later')])
    const cli = startCli(['run', 'go', '--yes', '--json', ...modelFlags(mock)])
    await cli.printed('tool-update')
    cli.child.kill(signal)
    const { code, stdout } = await cli.ended
    const events = eventsOf(stdout)
    const pid = Number(events.find(({ type }) => type === 'tool-update').progress)
    const statuses = events.filter(({ type }) => type === 'tool-end').map(({ status }) => status)

    expect(code).toBe(exitCode)
    expect(statuses.sort()).toEqual(['aborted', 'skipped'])
    expect(events.at(-1)).toMatchObject({ type: 'finish', status: 'aborted', cause: { source } })
    expect(() => process.kill(pid, 0)).toThrow('ESRCH')
  })

  it('leaves no process behind at a second SIGINT, even one that ignores SIGTERM', async () => {
    const mock = await startMock('openai-compatible', [shellCalls("trap '' TERM; echo $$; exec sleep 600")])
    const cli = startCli(['run', 'go', '--yes', '--json', ...modelFlags(mock)])
    await cli.printed('tool-update')
    cli.child.kill('SIGINT')
    await cli.printed('"stopping"')
    cli.child.kill('SIGINT')
    const { code, stdout } = await cli.ended
    const pid = Number(eventsOf(stdout).find(({ type }) => type === 'tool-update').progress)

    expect(code).toBe(130)
    // Belay waits only a second for the run. If that is too short, its watchdog ends the process.
    await expect.poll(() => isRunning(pid)).toBe(false)
  })

  it('stops quietly when its reader goes away', async () => {
    const mock = await startMock('openai-compatible', [{ text: 'More', hold: true }])
    const cli = startCli(['run', 'go', ...modelFlags(mock)])
    cli.child.stdout.destroy()
    const { code, stderr } = await cli.ended
    expect(code).toBe(141)
    expect(stderr).not.toContain('EPIPE')
    expect(await mock.requests[0].closed).toMatchObject({ byClient: true })
  })
})

describe('a command that cannot work', () => {
  it('names the variable of a missing key, and sends nothing', async () => {
    const mock = await startMock('anthropic', [])
    const result = await runCli(['run', 'go', ...modelFlags(mock, 'anthropic')])
    expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('Set ANTHROPIC_API_KEY') })
    expect(mock.requests).toEqual([])
  })

  it('reports a wrong key once, without printing it', async () => {
    const mock = await startMock('anthropic', [{ error: { status: 401, message: 'invalid x-api-key' } }])
    const env = { ANTHROPIC_API_KEY: 'sk-wrong' }
    const { code, stderr } = await runCli(['run', 'go', ...modelFlags(mock, 'anthropic')], { env })
    expect(code).toBe(1)
    expect(stderr).toContain('invalid x-api-key')
    expect(stderr).not.toContain('sk-wrong')
    expect(mock.requests).toHaveLength(1)
  })

  it.each([
    [['run', 'go'], 'Choose a model'],
    [['run', ' ', '-m', 'demo'], 'The prompt is empty'],
    [['run', 'go', '-m', 'gpt'], 'PROVIDER/ID'],
    [['run', 'go', '-m', 'openai-compatible/x'], '--base-url'],
    [['run', 'go', '-m', 'demo', '--cwd', 'missing'], 'not a folder'],
    [['run', 'go', '--nope'], 'unknown option'],
    [['rnu'], 'no command "rnu"'],
  ])('exits with 2 for %j', async (args, message) => {
    expect(await runCli(args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) })
  })
})
