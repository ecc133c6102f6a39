import { existsSync, readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { expectNothingLost, setUp, untilHeld, watch } from './support.ts'

const FOLDER = new URL('../../../shared/provider-streams/', import.meta.url)
const TOOLS = ['calculator', 'json', 'updateIssueList', 'weather']

const RECORDINGS = [
  { name: 'anthropic-clear-thinking.1', provider: 'anthropic', calls: 0 },
  { name: 'anthropic-json-tool.1', provider: 'anthropic', calls: 1 },
  { name: 'anthropic-refusal', provider: 'anthropic', calls: 0 },
  { name: 'anthropic-tool-no-args', provider: 'anthropic', calls: 1 },
  { name: 'deepseek-tool-call', provider: 'openai-compatible', calls: 1 },
  { name: 'google-tool-call-gemini3', provider: 'google', calls: 1 },
  { name: 'openai-error.1', provider: 'openai', calls: 0, error: 'quota-exceeded' },
  { name: 'openai-reasoning-encrypted-content.1', provider: 'openai', calls: 3 },
]

/** The lines of each response in a recording. */
function responsesOf(name) {
  return readFileSync(new URL(`${name}.chunks.txt`, FOLDER), 'utf8')
    .split(/^(?=\{"type":"response\.created")/m)
    .map((response) => response.split('\n').filter(Boolean))
}

/** Every place to cut a recording: the whole replies before it, and the one that is cut after `count` lines. */
function* cutsOf(name) {
  const responses = responsesOf(name)
  for (const [index, lines] of responses.entries()) {
    const before = responses.slice(0, index).map((lines) => ({ lines }))
    for (let count = 0; count <= lines.length; count++) yield { before, lines, count }
  }
}

describe.skipIf(!existsSync(FOLDER)).each(RECORDINGS)('the recording $name', ({ name, provider, calls, error }) => {
  test('plays to its end', async () => {
    const replies = responsesOf(name).map((lines) => ({ lines }))
    const { agent, ran, goOn } = await setUp(provider, replies, {}, TOOLS)
    const result = await watch(agent.run('Go'))
    expect([result.status, result.error?.code]).toEqual([error ? 'failed' : 'completed', error])
    expect(ran).toHaveLength(calls)
    expectNothingLost(result, await goOn(result))
  })

  test('can be stopped after every line', async () => {
    const { mock, agent, ran, reset, goOn } = await setUp(provider, [], {}, TOOLS)
    for (const { before, lines, count } of cutsOf(name)) {
      reset([...before, { lines, hold: count }])
      const run = agent.run('Go')
      const request = await untilHeld(mock, before.length)
      run.stop('force')
      const result = await watch(run)

      const failedFirst = error && lines.slice(0, count).some((line) => line.startsWith('{"type":"error"'))
      expect(failedFirst ? ['failed', 'aborted'] : ['aborted']).toContain(result.status)
      expect(await request.closed).toMatchObject({ byClient: true })
      expect(ran).toHaveLength(before.length)
      expectNothingLost(result, await goOn(result))
    }
  })

  test('can break off after every line', async () => {
    const { agent, ran, reset, goOn } = await setUp(provider, [], { maxRetries: 0 }, TOOLS)
    for (const { before, lines, count } of cutsOf(name)) {
      if (count === lines.length) continue
      reset([...before, { lines, truncate: count }])
      const result = await watch(agent.run('Go'))

      expect(['stream-truncated', error], `after line ${count}`).toContain(result.error?.code ?? result.status)
      expect(ran).toHaveLength(before.length)
      expectNothingLost(result, await goOn(result))
    }
  })
})
