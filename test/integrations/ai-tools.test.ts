import { jsonSchema, tool, zodSchema } from 'ai'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { z as z3 } from 'zod/v3'
import { fromAiTools } from '../../src/exports/tools.ts'
import { agentWith, calling, callsOf, eventsOf, latch, never, until, untilAborted } from '../support/runs.ts'
import { PNG } from './mcp-server.mjs'

const inputSchema = z.object({ n: z.number().default(1) })
const JSON_SCHEMA = { type: 'object', properties: { n: { type: 'number' } } }

const start = (t, args = {}, options = {}) =>
  agentWith([{ calls: [{ name: 't', args, callId: 'c1' }] }, 'ok'], {
    tools: fromAiTools({ t: tool({ inputSchema, execute: () => 'ran', ...t }) }),
    ...options,
  }).run('go', { context: { user: 'u1' } })
const call = async (...args) => callsOf((await start(...args).result).messages)[0]

const validate = (value) =>
  typeof value.n === 'number' ? { success: true, value } : { success: false, error: new Error('n is no number') }

test.each([
  ['zod', inputSchema],
  ['zodSchema() of zod 3', zodSchema(z3.object({ n: z3.number() }))],
  ['jsonSchema()', jsonSchema(JSON_SCHEMA, { validate })],
  ['a lazy schema', () => zodSchema(inputSchema)],
])('%s is shown to the model and checks the input', async (_, inputSchema) => {
  const t = { inputSchema, execute: ({ n }) => ({ twice: n * 2 }) }
  const agent = agentWith(['ok'], { tools: fromAiTools({ t: tool(t) }) })
  await agent.run('go').result
  expect(agent.options.model.requests[0].tools[0].inputSchema).toMatchObject(JSON_SCHEMA)
  expect(await call(t, { n: 2 })).toMatchObject({ content: '{"twice":4}', details: { twice: 4 } })
  expect((await call(t, { n: 'two' })).content).toMatch(/^Invalid arguments.*number/s)
})

test("execute gets the parsed input, the call's id and the run's context", async () => {
  const execute = vi.fn()
  expect(await call({ execute })).toMatchObject({ status: 'succeeded', content: 'null' })
  expect(execute.mock.calls).toMatchObject([[{ n: 1 }, { toolCallId: 'c1', experimental_context: { user: 'u1' } }]])
})

test("a generator's values are progress, and its last is the result", async () => {
  const run = start({
    async *execute() {
      yield { done: false }
      yield 'Done'
    },
  })
  const events = await eventsOf(run)
  expect(events.findLast(({ type }) => type === 'tool-update').progress).toEqual({ message: 'Done' })
  expect(callsOf((await run.result).messages)[0].content).toBe('Done')
})

test('a stop in mid-tool fires abortSignal, and the conversation goes on', async () => {
  const cleanedUp = vi.fn()
  async function* execute(_, { abortSignal }) {
    yield 'working'
    await untilAborted(abortSignal).finally(cleanedUp)
  }
  const agent = agentWith([calling('t'), 'Carrying on.'], { tools: fromAiTools({ t: tool({ inputSchema, execute }) }) })
  const run = agent.run('go')
  await until(run, 'tool-update')
  run.stop('force')
  const next = await agent.run('and now?', { history: (await run.result).messages }).result
  expect([cleanedUp.mock.calls.length, callsOf(next.messages)[0].status, next.text]).toEqual([
    1,
    'aborted',
    'Carrying on.',
  ])
})

test.each([
  [{ type: 'text', value: 'short' }, 'succeeded', 'short'],
  [{ type: 'error-json', value: { code: 1 } }, 'failed', '{"code":1}'],
  [{ type: 'execution-denied', reason: 'no' }, 'failed', 'no'],
  [
    { type: 'content', value: [{ type: 'file-data', mediaType: 'application/pdf', data: 'AA==' }] },
    'succeeded',
    [{ type: 'text', text: '[Left out: application/pdf, as a result holds only text and images.]' }],
  ],
])('toModelOutput decides what the model reads: %j', async (output, status, content) => {
  expect(await call({ toModelOutput: async () => output })).toMatchObject({ status, content, details: 'ran' })
})

test('needsApproval asks a person in any mode, and is a denial with nobody to ask', async () => {
  const ask = vi.fn(() => 'allow')
  const permissions = { mode: 'auto', rules: [{ action: 'allow', tool: 't' }], ask }
  const t = { needsApproval: async ({ n }) => n > 100 }
  expect((await call(t, { n: 1 }, { permissions })).status).toBe('succeeded')
  expect((await call(t, { n: 101 }, { permissions })).status).toBe('succeeded')
  expect(ask.mock.calls.map(([request]) => request.args)).toEqual([{ n: 101 }])
  expect((await call(t, { n: 101 }, { permissions: { mode: 'auto' } })).status).toBe('denied')
  expect((await call({ needsApproval: true })).status).toBe('denied')
  expect((await call({ needsApproval: () => Promise.reject(new Error('down')) })).status).toBe('failed')
})

test('a needsApproval that hangs does not hold up a stop', async () => {
  const { open, opened } = latch()
  const run = start({ needsApproval: () => open() ?? never() })
  await opened
  run.stop()
  expect(callsOf((await run.result).messages)[0].status).toBe('skipped')
})

test('traits say what the AI SDK has no field for', async () => {
  const tools = fromAiTools({ t: tool({ inputSchema, execute: () => 'ran' }) }, { t: { readOnly: true } })
  expect((await call({}, {}, { tools, permissions: { mode: 'ask' } })).status).toBe('succeeded')
})

test.each([
  [{ t: { inputSchema, execute: 'later' } }, /is not a tool/],
  [{ t: { type: 'provider', id: 'a.b', args: {}, inputSchema, needsApproval: true } }, /cannot wait for an approval/],
  [{ t: tool({ inputSchema: z3.object({}), execute() {} }) }, /zodSchema\(\)/],
  [{ t: tool({ inputSchema: jsonSchema(Promise.resolve(JSON_SCHEMA)), execute() {} }) }, /Await it/],
  [{ t: { description: () => 'later', inputSchema, execute() {} } }, /computes its description/],
  [{ t: { parameters: inputSchema, execute() {} } }, /Rename it to inputSchema/],
  [tool({ inputSchema, execute() {} }), /tools by name/],
])('what cannot work is refused at once (%#)', (tools, message) => {
  expect(() => fromAiTools(tools)).toThrow(message)
})

test('traits under a misspelt name are refused', () => {
  const tools = { deploy: tool({ inputSchema, execute() {} }) }
  expect(() => fromAiTools(tools, { depoly: { exclusive: true } })).toThrow(/traits for "depoly"/)
})

test("a tool for AI SDK 7 gets the run's context, and its files reach the model", async () => {
  const file = (mediaType, data) => ({ type: 'file', mediaType, data })
  const t = {
    inputSchema: z.object({}),
    execute: (_, { context }) => context.user,
    toModelOutput: ({ output }) => ({
      type: 'content',
      value: [
        file('text/plain', { type: 'text', text: output }),
        file('image', { type: 'data', data: PNG }),
        file('image/png', { type: 'data', data: new Uint8Array(Buffer.from(PNG, 'base64')) }),
        file('image', { type: 'url', url: new URL('https://example.com/a.png') }),
      ],
    }),
  }
  const agent = agentWith([{ calls: [{ name: 't' }] }, 'ok'], { tools: fromAiTools({ t }) })
  const image = { type: 'image', mediaType: 'image/png', data: PNG }
  expect(callsOf((await agent.run('go', { context: { user: 'ada' } }).result).messages)[0].content).toEqual([
    { type: 'text', text: 'ada' },
    image,
    image,
    { type: 'text', text: 'https://example.com/a.png' },
  ])
})
