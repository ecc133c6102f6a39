import { readdirSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { modelFlags, runCli, shellCalls } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { scratchDir } from '../support/scratch.ts'

const call = (name, args) => ({ calls: [{ name, args }] })
const write = (path) => call('write', { path, content: 'new\n' })
const touches = (...names) => names.map((name) => shellCalls(`touch ${name}`))

async function inPipe(replies, ...flags) {
  const cwd = scratchDir()
  const mock = await startMock('openai-compatible', replies)
  const result = await runCli(['run', 'go', ...modelFlags(mock), ...flags], { cwd })
  return { ...result, mock, files: readdirSync(cwd) }
}

describe('permissions in a pipe', () => {
  it.each([
    [[], ['a']],
    [['--permission-mode', 'ask'], []],
    [
      ['--allow', 'shell(touch b)', '--allow', 'shell:touch c', '--deny', 'write(a)'],
      ['b', 'c'],
    ],
    [
      ['--yes', '--deny', 'shell(* b)'],
      ['a', 'c'],
    ],
  ])('with %j makes %j', async (flags, made) => {
    const { files, mock } = await inPipe([write('a'), ...touches('b', 'c'), 'Done'], ...flags)
    expect(files).toEqual(made)
    mock.assertAppendOnly()
  })

  it('ends the run at the third denial, and names the flags, also with --json', async () => {
    const { code, stdout, stderr } = await inPipe(touches('a', "'b c'", '*'), '--json')
    expect(code).toBe(1)
    expect(JSON.parse(stdout.trimEnd().split('\n').at(-1)).cause.source).toBe('permission-breaker')
    expect(stderr).toContain("--allow 'shell(touch a)'\n  --allow 'shell(touch '\\''b c'\\'')'\n  --allow shell\n")
  })

  it("holds a task's calls to the same rules, and shows them under it", async () => {
    const replies = [call('task', { prompt: 'make files' }), write('a'), ...touches('b'), 'Only a', 'Done']
    const { stdout, stderr, files, mock } = await inPipe(replies)
    expect({ stdout, files }).toEqual({ stdout: 'Done\n', files: ['a'] })
    expect(stderr).toContain('✓ task make files\n  ✓ write a\n    +new\n  ✗ denied: shell touch b')
    expect(stderr).toContain("--allow 'shell(touch b)'")
    expect(mock.requests.at(-1).text).toContain('Only a')
  })

  it.each([
    [['--allow', 'shell(git'], '--allow "shell(git" is not a rule'],
    [['--deny', 'Bash(rm *)'], '--deny "Bash(rm *)" names no tool of this agent. It has read,'],
    [['--permission-mode', 'all'], 'ask, accept-edits, auto'],
    [['--yes', '--permission-mode', 'ask'], 'cannot be used with'],
  ])('exits with 2 for %j', async (flags, message) => {
    const result = await runCli(['run', 'go', '-m', 'demo', ...flags])
    expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) })
  })

  it("gives a module the running Belay, not the one beside it, and adds to the module's own rules", async () => {
    const cwd = scratchDir({
      'node_modules/belay-agent/index.js': 'throw new Error("the wrong copy")',
      'mine.mjs': `import { Agent } from 'belay-agent'
        import { workspaceTools } from 'belay-agent/tools'
        import { scriptedModel } from 'belay-agent/testing'
        export default new Agent({
          model: scriptedModel(${JSON.stringify([...touches('a', 'b', 'c'), 'Done'])}),
          tools: workspaceTools(),
          permissions: { mode: 'auto', rules: [{ action: 'deny', tool: 'shell', pattern: 'touch a' }] },
        })`,
    })
    const { code } = await runCli(['run', 'go', '--agent', 'mine.mjs', '--deny', 'shell(touch b)'], { cwd })
    expect([code, readdirSync(cwd)]).toEqual([0, ['c', 'mine.mjs', 'node_modules']])
  })
})
