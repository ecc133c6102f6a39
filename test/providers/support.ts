import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect } from 'vitest'
import { Agent, defineTool } from '../../src/exports/core.ts'
import { applyEvent, partsOf } from '../../src/messages/index.ts'
import { type Provider, type Reply, startMock } from '../support/mock/index.ts'

/** The prompt that follows a stop or a failure. */
const NEXT = 'And now the next thing'

/** An agent on a provider's real package. Its tools accept anything, and note their calls in `ran`. */
export async function setUp(provider: Provider, replies: Reply[], options = {}, toolNames = ['look']) {
  const script = { replies: [...replies] }
  const mock = await startMock(provider, ({ text }) =>
    text.includes(NEXT) ? 'Next done' : (script.replies.shift() ?? 'Done'),
  )
  const ran = []
  const tools = toolNames.map((name) =>
    defineTool({
      name,
      description: 'Looks',
      parameters: { type: 'object', properties: {} },
      execute(args) {
        ran.push(args)
        return `result ${ran.length}`
      },
    }),
  )
  const agent = new Agent({ model: mock.model, system: 'Be brief.', tools, retryDelayMs: 1, ...options })

  /** Makes the mock as good as new, with another script. */
  function reset(replies: Reply[]): void {
    script.replies = [...replies]
    mock.requests.length = 0
    ran.length = 0
  }

  /** Prompts again, and expects a request that is accepted and begins with the one before. Returns that request. */
  async function goOn({ messages }) {
    const history = JSON.parse(JSON.stringify(messages))
    const result = await agent.run(NEXT, { history }).result
    mock.assertAppendOnly()
    expect(result).toMatchObject({ status: 'completed', text: 'Next done' })
    return mock.requests.at(-1)
  }

  return { mock, agent, tools, ran, reset, goOn }
}

/** Reads a run to its end, checking what holds for every run. */
export async function watch(run) {
  const events = []
  for await (const event of run) events.push(event)
  const result = await run.result
  expect(events.filter(({ type }) => type === 'finish')).toEqual([events.at(-1)])
  expect(events.reduce(applyEvent, [])).toEqual(result.messages)
  return { ...result, events, retries: events.filter(({ type }) => type === 'retry') }
}

/** Expects all text that was shown to be in the messages and in the next request, and no call to be left open. */
export function expectNothingLost({ events, messages }, nextRequest): void {
  const shown = events.flatMap((event) => (event.type === 'text-delta' ? event.text : [])).join('')
  const steps = messages.filter(({ role }) => role === 'assistant')
  const texts = steps.flatMap((message) => partsOf(message, 'text')).map(({ text }) => text)
  expect(texts.join('')).toBe(shown)
  for (const text of texts.filter((text) => text.trim())) {
    expect(nextRequest.text).toContain(JSON.stringify(text.trim().toWellFormed()).slice(1, -1))
  }
  for (const call of steps.flatMap((message) => partsOf(message, 'tool'))) {
    expect(['pending', 'running']).not.toContain(call.status)
    if (call.status === 'succeeded') expect(nextRequest.text).toContain(call.content)
  }
}

/** Resolves once the reply is at its hold, and the client has had its turn to read what came before. */
export async function untilHeld(mock, index = 0) {
  const request = await mock.request(index)
  await request.held
  for (let turn = 0; turn < 4; turn++) await nextTurn()
  return request
}
