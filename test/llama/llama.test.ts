// Belay against llama.cpp's real server.
import { describe, expect, test } from 'vitest'
import { textOf } from '../../src/messages/index.ts'
import { watch } from '../providers/support.ts'
import { runCli } from '../support/cli.ts'
import { callsOf, latch, untilAborted } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasLlama, useLlama } from './support.ts'

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=='

const noticesOf = ({ events }) => events.filter(({ type }) => type === 'notice')

async function expectToGoOn(agent, { messages }) {
  const stored = structuredClone(messages)
  const result = await watchFrom(agent.run('Go on', { history: messages }))
  expect(result).toMatchObject({ status: 'completed', text: 'Done' })
  expect(result.messages.slice(0, stored.length)).toEqual(stored)
  return result
}

async function watchFrom(run) {
  const events = []
  for await (const event of run) events.push(event)
  return { ...(await run.result), events }
}

describe.runIf(hasLlama).each([
  ['any order of roles', ['chat.jinja']],
  ['alternating roles', ['alternating.jinja', 'chat.jinja']],
])('llama-server, with a template for %s', (_, templates) => {
  const llama = useLlama(templates)

  test('a call is made and answered, and its usage is counted', async () => {
    const result = await watch(llama.agent({ system: 'Be brief.' }).run('look'))
    expect(result).toMatchObject({ status: 'completed', text: 'Done', usage: { incomplete: false } })
    expect(callsOf(result.messages)).toMatchObject([{ name: 'look', args: { at: 'sky' }, content: 'Blue' }])
    expect(result.usage.cacheReadTokens).toBeGreaterThan(0)
    expect(noticesOf(result)).toEqual([])
  })

  test.each(['auto', 'force'])('a %s stop in mid-text keeps the text and frees the slot', async (mode) => {
    const agent = llama.agent()
    const run = agent.run('babble')
    let shown = ''
    for await (const event of run) {
      if (event.type !== 'text-delta') continue
      shown += event.text
      if (event.offset !== 0) continue
      expect(await llama.isBusy()).toBe(true)
      run.stop(mode)
    }
    const result = await run.result
    expect([textOf(result.messages[1]), result.usage.incomplete]).toEqual([shown, true])
    await llama.expectFreed()
    await expectToGoOn(agent, result)
  })

  test.each([
    ['before the request', 'babble', undefined],
    ['before the first token', 'babble', 'stream-start'],
    ["as a call's name arrives", 'note', 'tool-input-start'],
    ["in a call's arguments", 'note', 'tool-input-delta'],
    ['as a call is complete', 'look', 'tool-call'],
  ])('after a stop %s, nothing runs, the slot is free and the conversation goes on', async (_, prompt, type) => {
    const ran = []
    let run
    const agent = llama.agent({ execute: () => ran.push(1), onPart: (part) => part.type === type && run.stop('force') })
    run = agent.run(prompt)
    if (!type) run.stop('force')
    const result = await watch(run)
    expect([result.status, ran]).toEqual(['aborted', []])
    await llama.expectFreed()
    await expectToGoOn(llama.agent(), result)
  })

  test.each(['graceful', 'force'])('after a %s stop in a tool, the conversation goes on', async (mode) => {
    const [started, stopped] = [latch(), latch()]
    const execute = (_args, { signal }) => {
      started.open()
      return mode === 'force' ? untilAborted(signal) : stopped.opened.then(() => 'Blue')
    }
    const run = llama.agent({ execute }).run('look')
    await started.opened
    run.stop(mode)
    stopped.open()
    const result = await watch(run)
    expect(callsOf(result.messages)).toMatchObject([{ status: mode === 'force' ? 'aborted' : 'succeeded' }])
    await expectToGoOn(llama.agent(), await expectToGoOn(llama.agent(), result))
  })

  test('an image that the model cannot take is left out, and the user is told once', async () => {
    const agent = llama.agent({
      execute: () => ({ content: [{ type: 'image', mediaType: 'image/png', data: PIXEL }] }),
    })
    const result = await watch(agent.run('look'))
    expect(result).toMatchObject({ status: 'completed', text: 'Done' })
    expect(noticesOf(result).filter(({ message }) => /image/.test(message))).toHaveLength(1)
    expect(noticesOf(await expectToGoOn(agent, result))).toEqual([])
  })
})

describe.runIf(hasLlama)('llama-server, with a small context', () => {
  const llama = useLlama(['chat.jinja'], 2_048)

  test('a reply that fills it is kept, and the next prompt is answered after a summary', async () => {
    const agent = llama.agent()
    const full = await watch(agent.run('babble'))
    expect([full.finishReason, full.text.length > 1_000]).toEqual(['length', true])
    const { messages } = await expectToGoOn(agent, full)
    expect(messages.flatMap(({ parts }) => parts.filter(({ type }) => type === 'compaction'))).toHaveLength(1)
  })

  test('a prompt that cannot fit fails as an overflow, and the conversation goes on', async () => {
    const result = await watch(llama.agent().run('long '.repeat(1_000)))
    expect(result.error).toMatchObject({ code: 'context-overflow', message: expect.stringContaining('2048 tokens') })
    await expectToGoOn(llama.agent(), result)
  })
})

describe.runIf(hasLlama)('llama-server, from the command line', () => {
  const llama = useLlama(['chat.jinja'])

  test('openai/ points to openai-compatible', async () => {
    const args = ['run', 'Hi', '--model', 'openai/tiny', '--base-url', llama.baseURL()]
    const { code, stderr } = await runCli(args, { cwd: scratchDir(), env: { OPENAI_API_KEY: 'none' } })
    expect([code, stderr]).toEqual([1, expect.stringContaining('openai-compatible')])
  })
})
