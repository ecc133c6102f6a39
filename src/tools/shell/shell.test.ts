import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { holdClockUntil } from '../../../test/processes/patience.ts'
import { callTool, isRunning, scratchDir } from '../../../test/support/scratch.ts'
import { OUTPUT_LIMIT } from '../../executor/index.ts'
import { Scope } from '../../scope/index.ts'
import { shell } from './shell.ts'

const run = (command, call, dir = scratchDir({ a: 'one\n', b: 'two\n' })) => callTool(shell(), dir, { command }, call)
const force = (scope) => scope.stop('force', { source: 'user' })
afterEach(() => vi.unstubAllEnvs())

test('a command runs in the worktree with no input, and its output and errors keep their order', async () => {
  expect(await run('cat a; cat; echo é >&2; cat b')).toEqual({
    content: 'one\né\ntwo\n',
    details: { exitCode: 0 },
    isError: false,
  })
})

test('a command can write to /dev/stdout and /dev/stderr', async () => {
  expect((await run('echo a > /dev/stdout; echo b | tee /dev/stderr')).content).toBe('a\nb\nb\n')
})

test('a failure says how the command ended', async () => {
  expect(await run('printf no; exit 3')).toMatchObject({ content: 'no\n[Exit code 3]', isError: true })
  expect(await run('kill -9 $$')).toMatchObject({ content: '[Killed by SIGKILL]', isError: true })
})

test('a command that cannot start says why', async () => {
  await expect(run(`: ${'x'.repeat(3_000_000)}`)).rejects.toThrow('too long')
  await expect(run('true', {}, join(scratchDir(), 'gone'))).rejects.toMatchObject({ code: 'spawn-failed' })
})

test('it is exclusive unless parallel, and has two minutes unless told otherwise', () => {
  const { exclusive, timeoutMs } = shell()
  expect([exclusive({}), exclusive({ parallel: true })]).toEqual([true, false])
  expect([timeoutMs({}), timeoutMs({ timeoutMs: 5 })]).toEqual([120_000, 5])
})

describe('exit 1', () => {
  test.each([
    'grep x a',
    'LC_ALL=C grep x a 2>/dev/null',
    'cat a | grep x',
    'cd . && grep x a && echo found',
    '(diff a b)',
    'cmp a b',
    '[ -f c ]',
    '[[ -f c ]]',
    'command -v no-such-program',
    'git -C . diff --no-index a b',
    'false || grep x a',
    'set -e; grep x a; echo found',
  ])('from `%s` is an answer', async (command) => {
    expect(await run(command)).toMatchObject({ details: { exitCode: 1 }, isError: false })
  })

  test.each([
    'false',
    'false && grep one a',
    'grep one a && false',
    'grep one a; false # grep',
    'cd nowhere && grep x a',
    'grep x < nowhere',
    'grep x a || exit 1',
    'set -o pipefail; (cat a; false) | grep one',
    'set -e; false; grep x a',
  ])('from `%s` is a failure', async (command) => {
    expect(await run(command)).toMatchObject({ details: { exitCode: 1 }, isError: true })
  })

  test('is the only status that a search is forgiven', async () => {
    expect(await run('grep x nowhere')).toMatchObject({ details: { exitCode: 2 }, isError: true })
  })
})

test("a command sees none of the agent's keys, unless env hands one over", async () => {
  const providers = ['ANTHROPIC', 'OPENAI', 'OPENAI_COMPATIBLE', 'GOOGLE_GENERATIVE_AI', 'GEMINI']
  const keys = [
    ...providers.map((name) => `${name}_API_KEY`),
    'ANTHROPIC_AUTH_TOKEN',
    'OPENAI_ADMIN_KEY',
    'BELAY_TOKEN',
  ]
  for (const name of keys) vi.stubEnv(name, 'made-up-key')
  vi.stubEnv('KEPT', 'made-up-setting')
  vi.stubEnv('REMOVED', 'made-up-setting')
  const tool = shell({ GEMINI_API_KEY: 'made-up-gift', REMOVED: undefined })
  const { content } = await callTool(tool, scratchDir(), { command: 'env | grep =made-up | sort' })
  expect(content).toBe('GEMINI_API_KEY=made-up-gift\nKEPT=made-up-setting\n')
})

test('long output keeps its start and its end', async () => {
  const { content } = await run('seq 500000')
  expect(content).toMatch(/^1\n2\n.*characters omitted.*\n500000\n$/s)
  expect(content.length).toBeLessThan(OUTPUT_LIMIT)
})

test('what a command leaves running is killed and named, but a late writer may finish', async () => {
  const dir = scratchDir()
  holdClockUntil(() => statSync(join(dir, 'out'), { throwIfNoEntry: false })?.size > 0)
  const { content } = await run('sleep 60 & echo $!; echo late > >(sort > out)', {}, dir)
  expect(content).toMatch(/^\d+\n\[Left running by the command, and killed: .+\]$/)
  expect(isRunning(Number.parseInt(content, 10))).toBe(false)
  expect(readFileSync(join(dir, 'out'), 'utf8')).toBe('late\n')
})

describe('a forced stop', () => {
  test('ends endless output, which came in bounded pieces', async () => {
    const [scope, sizes] = [new Scope(), []]
    const update = (text) => sizes.push(text.length) === 5 && force(scope)
    await expect(run('yes', { scope, update })).rejects.toMatchObject({ name: 'AbortError' })
    expect(Math.max(...sizes)).toBeLessThan(OUTPUT_LIMIT)
  })

  test.each([
    ['heeds', ''],
    ['ignores', 'trap "" TERM;'],
  ])('leaves no stage of a pipeline whose slow first stage %s SIGTERM', async (_, trap) => {
    const [scope, pids] = [new Scope({ graceMs: 200 }), []]
    const update = (text) => pids.push(...text.trim().split('\n')) === 3 && force(scope)
    const stage = (program) => `sh -c '${trap} echo $$ >&2; exec ${program}'`
    const running = run(['sleep 60', 'cat', 'sort'].map(stage).join(' | '), { scope, update })
    await expect(running).rejects.toMatchObject({ name: 'AbortError' })
    expect(pids.map(isRunning)).toEqual([false, false, false])
  })

  test('is not taken for success when the command answers SIGTERM with 0', async () => {
    const scope = new Scope()
    const running = run('trap "exit 0" TERM; sleep 60 & echo ready; wait', { scope, update: () => force(scope) })
    await expect(running).rejects.toMatchObject({ name: 'AbortError' })
  })

  test.runIf(process.platform === 'linux')('keeps the real result of a command that has just finished', async () => {
    const [scope, dir] = [new Scope(), scratchDir()]
    execFileSync('mkfifo', [join(dir, 'gate')])
    // This blocks the event loop, so the stop comes after the exit and before Node has heard of it.
    const update = (text) => {
      if (scope.forced) return
      execFileSync('sh', ['-c', 'echo > gate'], { cwd: dir })
      while (isRunning(text.trim()));
      force(scope)
    }
    const result = await run('echo $$; read < gate; echo committed', { scope, update }, dir)
    expect(scope.forced).toBe(true)
    expect(result).toMatchObject({ content: expect.stringMatching(/\ncommitted\n$/), isError: false })
  })

  test('that comes as the call begins starts nothing', async () => {
    const [scope, dir] = [new Scope(), scratchDir()]
    force(scope)
    await expect(run('touch ran', { scope }, dir)).rejects.toMatchObject({ name: 'AbortError' })
    expect(existsSync(join(dir, 'ran'))).toBe(false)
  })
})
