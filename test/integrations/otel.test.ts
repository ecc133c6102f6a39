import { context, DiagLogLevel, diag, SpanKind, SpanStatusCode } from '@opentelemetry/api'
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks'
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'
import { expect, onTestFinished, test } from 'vitest'
import { agentTool } from '../../src/exports/core.ts'
import { otelTracer } from '../../src/exports/otel.ts'
import { createRuntime } from '../../src/exports/session.ts'
import { usageAttributes } from '../../src/integrations/otel/attributes.ts'
import { agentWith, calling, latch, tool, untilAborted } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'

function tracing({ manager = true, ...options } = {}) {
  if (manager) context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())
  onTestFinished(() => context.disable())
  const exporter = new InMemorySpanExporter()
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] })
  const spans = () => exporter.getFinishedSpans()
  const pathOf = ({ name, parentSpanContext }) => {
    if (!parentSpanContext) return name
    return `${pathOf(spans().find((span) => span.spanContext().spanId === parentSpanContext.spanId))} > ${name}`
  }
  const app = tracerProvider.getTracer('app')
  return {
    tracer: otelTracer({ tracerProvider, ...options }),
    inSpan: (name, work) => app.startActiveSpan(name, (span) => work().finally(() => span.end())),
    paths: () => spans().map(pathOf),
    named: (name) => spans().find((span) => span.name === name),
    all: () =>
      JSON.stringify(spans().map(({ name, attributes, events, status }) => [name, attributes, events, status])),
    spans,
  }
}

function team(tracer, execute) {
  const helper = agentWith([calling('dig'), 'Found.'], { name: 'helper', tools: [tool('dig', execute)] })
  const script = [{ calls: [{ name: 'helper', args: { prompt: 'dig' } }] }, 'Done.']
  return agentWith(script, { name: 'lead', tracer, tools: [agentTool(helper, { description: 'Helps' })] })
}

const HELPER = 'invoke_agent lead > execute_tool helper > invoke_agent helper'

test('tokens written to the cache are reported under the current name and the former one', () => {
  expect(usageAttributes({ cacheWriteTokens: 7 })).toMatchObject({
    'gen_ai.usage.cache_write.input_tokens': 7,
    'gen_ai.usage.cache_creation.input_tokens': 7,
  })
})

test("spans nest under the caller's, across sub-agents, and around a tool's own", async () => {
  const { tracer, inSpan, paths, named } = tracing()
  const lead = team(tracer, () => inSpan('query', async () => 'gold'))
  const { usage } = await inSpan('request', () => lead.run('go').result)
  expect(paths()).toEqual([
    'request > invoke_agent lead > chat scripted',
    `request > ${HELPER} > chat scripted`,
    `request > ${HELPER} > execute_tool dig > query`,
    `request > ${HELPER} > execute_tool dig`,
    `request > ${HELPER} > chat scripted`,
    `request > ${HELPER}`,
    'request > invoke_agent lead > execute_tool helper',
    'request > invoke_agent lead > chat scripted',
    'request > invoke_agent lead',
    'request',
  ])
  expect(named('invoke_agent lead').attributes).toMatchObject({
    'gen_ai.agent.name': 'lead',
    'gen_ai.usage.input_tokens': usage.inputTokens,
    'gen_ai.usage.output_tokens': 4,
    'belay.run.status': 'completed',
  })
  expect(named('chat scripted')).toMatchObject({
    kind: SpanKind.CLIENT,
    attributes: { 'gen_ai.request.model': 'scripted', 'gen_ai.response.finish_reasons': ['tool_calls'] },
  })
})

test('sub-agents nest without a context manager too', async () => {
  const { tracer, paths } = tracing({ manager: false })
  await team(tracer, () => 'gold').run('go').result
  expect(paths()).toContain(`${HELPER} > execute_tool dig`)
})

test('a stop in mid-tool ends every span with its cause, is no error, and the conversation goes on', async () => {
  const { tracer, named, spans } = tracing()
  const { open, opened } = latch()
  const lead = team(tracer, (_, { signal }) => open() ?? untilAborted(signal))
  const run = lead.run('go')
  await opened
  run.stop('force')
  const { messages } = await run.result
  expect(spans().map(({ status }) => status.code)).toEqual(Array(6).fill(SpanStatusCode.UNSET))
  expect(named('invoke_agent lead')).toMatchObject({
    attributes: { 'belay.run.status': 'aborted', 'belay.stop.source': 'user', 'gen_ai.usage.output_tokens': 2 },
    events: [{ name: 'belay.stopping', attributes: { 'belay.stop.mode': 'force' } }],
  })
  expect(named('invoke_agent helper').attributes['belay.stop.source']).toBe('parent')
  expect(named('execute_tool dig').attributes['belay.tool.status']).toBe('aborted')
  await lead.run('and now?', { history: messages }).result
  expect(spans().at(-1).attributes['belay.run.status']).toBe('completed')
})

test.each([false, true])('failures are errors, and text is recorded only if asked for (%s)', async (recordContent) => {
  const { tracer, all, spans } = tracing({ recordContent })
  const script = [{ text: 'REPLY', calls: [{ name: 't', args: { a: 'ARGUMENT' } }] }, { error: new Error('REFUSAL') }]
  const tools = [tool('t', () => Promise.reject(new Error('RESULT')))]
  await agentWith(script, { tracer, tools, system: 'SYSTEM', maxRetries: 0 }).run('PROMPT').result
  for (const word of ['SYSTEM', 'PROMPT', 'REPLY', 'ARGUMENT', 'RESULT', 'REFUSAL']) {
    expect([word, all().includes(word)]).toEqual([word, recordContent])
  }
  const errors = spans().filter(
    ({ status, attributes }) => status.code === SpanStatusCode.ERROR && attributes['error.type'],
  )
  expect(errors.map(({ name }) => name)).toEqual(['execute_tool t', 'chat scripted', 'invoke_agent'])
})

test('a call that never ran has a span too', async () => {
  const { tracer, named } = tracing()
  const options = { tracer, tools: [tool('t', () => '')], permissions: { mode: 'ask' } }
  await agentWith([calling('t'), 'ok'], options).run('go').result
  expect(named('execute_tool t').attributes['belay.tool.status']).toBe('denied')
})

test("in a session, each prompt's run belongs to the span that sent it, even from the queue", async () => {
  const { tracer, inSpan, paths, named } = tracing()
  const { open, opened } = latch()
  const agent = agentWith(() => opened.then(() => 'ok'), { tracer })
  const runtime = await createRuntime({ agent, dataDir: scratchDir() })
  onTestFinished(() => runtime.close())
  const session = await runtime.createSession()
  const first = await inSpan('first', () => session.prompt('one'))
  const second = await inSpan('second', () => session.prompt('two', { whenBusy: 'queue' }))
  open()
  await Promise.all([first.result, second.result])
  expect(paths().filter((path) => path.endsWith('invoke_agent'))).toEqual([
    'first > invoke_agent',
    'second > invoke_agent',
  ])
  expect(named('chat scripted').attributes['gen_ai.conversation.id']).toBe(session.id)
})

test.each(['onStart', 'onEnd'])('a span processor that throws in %s does not break the run', async (hook) => {
  const logged = []
  diag.setLogger({ error: (_, error) => logged.push(error.message) }, DiagLogLevel.ERROR)
  onTestFinished(() => diag.disable())
  const fail = () => {
    throw new Error('broken processor')
  }
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [{ onStart() {}, onEnd() {}, [hook]: fail }] })
  const tracer = otelTracer({ tracerProvider })
  const agent = agentWith([calling('dig'), 'Done.'], { tools: [tool('dig', () => 'gold')], tracer })
  expect(await agent.run('go').result).toMatchObject({ status: 'completed', text: 'Done.' })
  expect(logged).toEqual(Array(4).fill('broken processor'))
})
