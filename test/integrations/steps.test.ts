import { HttpAgent } from '@ag-ui/client'
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'
import { expect, test } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { otelTracer } from '../../src/exports/otel.ts'
import { fromUIMessages, isDiscarded, toUIMessageStreamResponse } from '../../src/exports/ui.ts'
import { AUTH } from '../server/support.ts'
import { startMock, USAGE } from '../support/mock/index.ts'
import { tool } from '../support/runs.ts'
import { chatWith, servedSession } from './ui-support.ts'

/** Its first model breaks off, its fallback makes a call, and `stopWhen` then ends the turn. */
async function setUp(options = {}) {
  const first = await startMock('openai', () => ({ text: 'Lost', truncate: true }))
  const second = await startMock('anthropic', [
    { reasoning: 'Kept thought.', text: 'Looking.', calls: [{ name: 'look' }] },
    'Done.',
  ])
  const agent = new Agent({
    ...{ model: first.model, fallbackModels: [second.model], maxRetries: 0, tools: [tool('look', () => 'seen')] },
    ...{ stopWhen: () => true, ...options },
  })
  return { agent, first, second }
}

test("useChat discards a failed model's text, keeps its fallback's reasoning, and takes stopWhen for a finish", async () => {
  const { agent, second } = await setUp()
  const bodies = []
  const { chat } = chatWith({
    async fetch(_, { body }) {
      const history = fromUIMessages(JSON.parse(body).messages)
      const response = toUIMessageStreamResponse(agent.run(undefined, { history }))
      bodies.push(await response.clone().text())
      return response
    },
  })
  await chat.sendMessage({ text: 'Go' })
  const texts = chat.lastMessage.parts.filter((part) => part.type === 'text' && !isDiscarded(part))
  expect(texts.map(({ text }) => text)).toEqual(['Looking.'])
  expect(bodies[0]).toMatch(/model-fallback.*"stop-when".*"type":"finish"/s)
  await chat.sendMessage({ text: 'More' })
  second.assertAppendOnly()
  expect(second.requests[1].text).toMatch(/^(?!.*Lost).*Kept thought/)
})

test("AG-UI discards a failed model's text, and does not call stopWhen a cancellation", async () => {
  const { url } = await servedSession((await setUp()).agent)
  const client = new HttpAgent({ url: `${url}/ag-ui`, headers: AUTH })
  client.addMessage({ id: 'go', role: 'user', content: 'Go' })
  expect((await client.runAgent()).result).toMatchObject({ status: 'stopped', cause: { source: 'stop-when' } })
  expect(client.messages.flatMap(({ content }) => content || [])).toEqual(['Go', 'Kept thought.', 'Looking.', 'seen'])
})

test('each model that a step asks has a span of its own, with its own usage', async () => {
  const exporter = new InMemorySpanExporter()
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] })
  const { agent, first, second } = await setUp({ tracer: otelTracer({ tracerProvider }) })
  await agent.run('Go').result
  expect(exporter.getFinishedSpans().filter(({ name }) => name.startsWith('chat'))).toMatchObject([
    { name: `chat ${first.modelId}`, attributes: { 'error.type': 'stream-truncated' } },
    { name: `chat ${second.modelId}`, attributes: { 'gen_ai.usage.output_tokens': USAGE.output } },
  ])
})
