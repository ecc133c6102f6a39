import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { partsOf, STOP_MODES } from '../../src/messages/index.ts'
import { PROVIDERS, USAGE } from '../support/mock/index.ts'
import { expectNothingLost, setUp, untilHeld, watch } from './support.ts'

const FULL = {
  reasoning: 'Two files matter.',
  text: ['Let me ', 'look.'],
  calls: [
    { name: 'look', args: { path: 'a' } },
    { name: 'look', args: { path: 'b' } },
  ],
}
const LAST = { reasoning: 'Seen enough.', text: ['All ', 'good.'] }

const text = fc.array(fc.constantFrom('Hello', ' ', '\n\n', 'é😀', '"quoted"'), { maxLength: 3 })
const reasoning = fc.constantFrom(undefined, '', 'Let me think.')
const call = fc.record({ name: fc.constantFrom('look', 'look', 'unknown'), args: fc.constantFrom({}, { path: 'a' }) })
const step = fc.record({ reasoning, text, calls: fc.array(call, { minLength: 1, maxLength: 3 }) })
const conversation = fc
  .tuple(fc.array(step, { maxLength: 2 }), fc.record({ reasoning, text }))
  .map(([steps, last]) => [...steps, last])

async function stopInMidReply(provider, reply, reason?) {
  const setup = await setUp(provider, [{ hold: true, ...reply }])
  const controller = new AbortController()
  const run = setup.agent.run('Go', { signal: controller.signal })
  await untilHeld(setup.mock)
  controller.abort(reason)
  return { ...setup, result: await watch(run) }
}

describe.each(PROVIDERS)('%s', (provider) => {
  /** Stops a run from inside its event number `at`. Resolves with whether the run had that many. */
  async function stopper() {
    let onEvent = () => {}
    const ports = { eventPublishers: [{ publish: ({ event }) => onEvent(event) }] }
    const { mock, agent, reset, goOn } = await setUp(provider, [], { ports })

    return async (replies, mode, at) => {
      reset(replies)
      let seen = 0
      let stoppedAt: string | undefined
      onEvent = ({ type }) => {
        if (type === 'session.status' || seen++ !== at) return
        stoppedAt = type
        run.stop(mode)
      }
      const run = agent.run('Go')
      const result = await watch(run)
      onEvent = () => {}

      const stopped = stoppedAt !== undefined && stoppedAt !== 'finish'
      expect(result.status).toBe(stopped ? (mode === 'force' ? 'aborted' : 'stopped') : 'completed')
      const afterStop = result.events.slice(result.events.findIndex(({ type }) => type === 'stopping'))
      expect(afterStop.map(({ type }) => type)).not.toContain('step-start')
      await Promise.all(mock.requests.map(({ closed }) => closed))
      expectNothingLost(result, await goOn(result))
      return stopped
    }
  }

  test.each(STOP_MODES)('a %s stop at every event loses nothing, and the conversation goes on', async (mode) => {
    const stopAt = await stopper()
    let at = 0
    while (await stopAt([FULL, LAST], mode, at)) at++
    expect(at).toBeGreaterThan(20)
  })

  test('so does any stop at any event of any conversation', async () => {
    const stopAt = await stopper()
    await fc.assert(
      fc.asyncProperty(conversation, fc.constantFrom(...STOP_MODES), fc.nat(25), async (replies, mode, at) => {
        await stopAt(replies, mode, at)
      }),
      { seed: 2, numRuns: 30 },
    )
  })

  test.each(['auto', 'force'])('a %s stop after every event on the wire closes the connection', async (mode) => {
    const { mock, agent, ran, reset, goOn } = await setUp(provider, [])
    // The longest encoding of this reply has 20 events.
    for (let hold = 0; hold <= 20; hold++) {
      reset([{ ...FULL, hold }])
      const run = agent.run('Go')
      const request = await untilHeld(mock)
      run.stop(mode)
      const result = await watch(run)

      expect(result.status).toBe(mode === 'force' ? 'aborted' : 'stopped')
      expect(await request.closed).toMatchObject({ byClient: true })
      expect(ran).toEqual([])
      expectNothingLost(result, await goOn(result))
    }
  })

  test('a graceful stop lets the reply finish, and skips its calls', async () => {
    const { mock, agent, ran, goOn } = await setUp(provider, [{ ...FULL, hold: 2 }])
    const run = agent.run('Go')
    const request = await untilHeld(mock)
    run.stop('graceful')
    request.release()
    const result = await watch(run)

    expect(result).toMatchObject({ status: 'stopped', text: 'Let me look.' })
    expect(result.usage).toEqual({
      inputTokens: USAGE.input,
      outputTokens: USAGE.output,
      cacheReadTokens: USAGE.cached,
      cacheWriteTokens: 0,
      incomplete: false,
    })
    expect(partsOf(result.messages[1], 'tool').map(({ status }) => status)).toEqual(['skipped', 'skipped'])
    expect(ran).toEqual([])
    expect(await request.closed).toMatchObject({ byClient: false })
    await goOn(result)
  })

  test('text that a stop cuts is kept and marked, and its usage is incomplete', async () => {
    const { result } = await stopInMidReply(provider, { text: ['Half a ', 'sent'] })
    expect(partsOf(result.messages[1], 'text')).toMatchObject([{ text: 'Half a sent', interrupted: true }])
    expect(result.usage).toMatchObject({ incomplete: true, inputTokens: provider === 'anthropic' ? USAGE.input : 0 })
  })

  test('an abort with a reason of its own is not taken for a failure', async () => {
    const { result, mock } = await stopInMidReply(provider, { text: 'Half' }, new TypeError('fetch failed'))
    expect(result).toMatchObject({ status: 'aborted', retries: [] })
    expect(mock.requests).toHaveLength(1)
  })

  test('a reply of two newlines so far is not sent back', async () => {
    const { result, goOn } = await stopInMidReply(provider, { text: '\n\n' })
    expect(result.text).toBe('\n\n')
    expect((await goOn(result)).text).not.toMatch(/"role":"(assistant|model)"/)
  })

  test('half a surrogate pair is not sent back', async () => {
    const { result, goOn } = await stopInMidReply(provider, { text: 'Smile \ud83d' })
    expect((await goOn(result)).text).toContain('Smile \ufffd')
  })

  test('a turn that was cut in mid-text can go on without a new prompt', async () => {
    const { result, agent, mock, goOn } = await stopInMidReply(provider, { text: 'Half' })
    const resumed = await agent.run(undefined, { history: result.messages }).result
    expect(resumed).toMatchObject({ status: 'completed', text: 'Done' })
    expect(mock.requests[1].text).toContain('cut off')
    await goOn(resumed)
  })
})

// Gemini sends a call in one piece.
test.each(PROVIDERS.filter((name) => name !== 'google'))(
  '%s: a call with half its arguments never runs and is never sent',
  async (provider) => {
    const { result, ran, goOn } = await stopInMidReply(provider, {
      text: 'Hm',
      calls: [{ name: 'look', args: '{"path":"secr' }],
    })
    expect(ran).toEqual([])
    expect(partsOf(result.messages[1], 'tool')).toEqual([])
    expect((await goOn(result)).text).not.toContain('secr')
  },
)

test('no item of a cut OpenAI reply is named in the next request', async () => {
  const { result, goOn } = await stopInMidReply('openai', FULL)
  expect(JSON.stringify(result.messages)).toMatch(/"rs_/)
  const next = await goOn(result)
  expect(next.text).toContain('Let me look.')
  expect(next.text).not.toMatch(/"(rs|msg|fc|enc)_/)
})
