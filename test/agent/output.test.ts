import { Validator } from '@cfworker/json-schema'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { agentTool } from '../../src/exports/core.ts'
import { agentWith, callsOf } from '../support/runs.ts'

const answer = (args) => ({ calls: [{ name: 'final_answer', args }] })
const output = z.object({ count: z.string().transform(Number) })

test('the answer is checked and parsed, and the model can correct a wrong one', async () => {
  const result = await agentWith([answer({ count: 3 }), answer({ count: '3' })], { output, permissions: {} }).run('go')
    .result
  expect([result.status, result.output]).toEqual(['terminated', { count: 3 }])
  expect(callsOf(result.messages)[0].content).toMatch(/count: .*expected string/)
})

test.each([z.array(z.number()), { type: 'array', items: { type: 'number' } }])(
  'an answer need not be an object',
  async (output) => {
    const agent = agentWith([answer({ value: ['x'] }), answer({ value: [1] })], { output })
    expect((await agent.run('go').result).output).toEqual([1])
    expect(agent.options.model.requests[0].tools[0].inputSchema).toMatchObject({
      properties: { value: { type: 'array' } },
    })
  },
)

const Tree = z.object({ kids: z.array(z.lazy(() => Tree)) })
const Nested = z.lazy(() => z.union([z.string(), z.array(Nested)]))

test.each([
  [z.array(Tree), [{ kids: [{ kids: [] }] }], [{ kids: [1] }]],
  [Nested, ['a', ['b']], ['a', [1]]],
  [z.object({ n: z.number() }).meta({ id: 'Named' }), { n: 1 }, { n: 'x' }],
])('the references in the schema that the model is shown lead where they should (%#)', async (output, good, bad) => {
  const agent = agentWith([answer({ value: good })], { output })
  expect((await agent.run('go').result).output).toEqual(good)
  const shown = new Validator(agent.options.model.requests[0].tools[0].inputSchema, '7')
  expect([good, bad].map((value) => shown.validate({ value }).valid)).toEqual([true, false])
})

test.each([z.array(z.number()).optional(), { type: 'array' }])(
  'an answer that is not in "value" is sent back with that advice (%#)',
  async (output) => {
    const result = await agentWith([answer({ items: [1] }), answer({ value: [1] })], { output }).run('go').result
    expect(callsOf(result.messages)[0].content).toMatch(/Put the answer in the field "value"/)
    expect(result.output).toEqual([1])
  },
)

test('a JSON Schema with properties and no type is an object', async () => {
  const output = { properties: { n: { type: 'number' } }, required: ['n'] }
  expect((await agentWith([answer({ n: 1 })], { output }).run('go').result).output).toEqual({ n: 1 })
})

test('a model that answers in text is reminded twice, and then the run fails', async () => {
  expect((await agentWith(['a', 'b', answer({ count: '1' })], { output }).run('go').result).output).toEqual({
    count: 1,
  })
  expect((await agentWith(['a', 'b', 'c'], { output }).run('go').result).error.code).toBe('no-output')
})

test("a sub-agent's answer is its call's result, and not its parent's output", async () => {
  const child = agentTool(agentWith([answer({ count: '2' })], { output }), { description: '' })
  const result = await agentWith([{ calls: [{ name: 'agent', args: { prompt: 'go' } }] }, 'done'], {
    tools: [child],
  }).run('go').result
  expect([callsOf(result.messages)[0].content, 'output' in result]).toEqual(['{"count":2}', false])
})

test('an answer that a hook turns down does not count', async () => {
  const afterToolCall = () => ({ isError: true, terminate: false })
  const result = await agentWith([answer({ count: '1' }), 'a', 'b', 'c'], { output, afterToolCall }).run('go').result
  expect([result.error.code, 'output' in result]).toEqual(['no-output', false])
})
