import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { Agent, agentTool, applyEvent } from '../../src/exports/core.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { reportStop, STOP_MODES, textOf } from '../../src/messages/index.ts'
import { agentWith, calling, callOf, callsOf, eventsOf, latch, never, statusesOf, tool } from '../support/runs.ts'

const LOOK = { calls: [{ name: 'look' }] }
const offered = ({ tools = [] }) => tools.map(({ name }) => name)
const systemOf = ({ prompt: [first] }) => (first.role === 'system' ? first.content : undefined)

function setUp(script, options = {}) {
  const [model, ran] = [scriptedModel(script), []]
  const tools = ['look', 'pay'].map((name) => tool(name, () => ran.push(name) && `${name} done`))
  return { model, ran, agent: new Agent({ model, tools, system: 'Own.', siblingAbort: false, ...options }) }
}

describe('prepareStep', () => {
  test('changes the model, system prompt, tools and options of one step only', async () => {
    const other = scriptedModel([LOOK], { modelId: 'other' })
    const modelOptions = { temperature: 1, seed: 7, headers: { a: '1' }, providerOptions: { p: { a: 1 } } }
    const changes = { temperature: 0, seed: undefined, headers: { b: '2' }, providerOptions: { p: { b: 2 } } }
    const { agent, model } = setUp([LOOK, 'Done.'], {
      modelOptions,
      prepareStep: async ({ step }) =>
        step === 2 ? { model: other, system: 'Other.', activeTools: ['look'], modelOptions: changes } : undefined,
    })
    expect(await agent.run('Go').result).toMatchObject({ status: 'completed', text: 'Done.' })
    const requests = [model.requests[0], other.requests[0], model.requests[1]]
    expect(requests.map(systemOf)).toEqual(['Own.', 'Other.', 'Own.'])
    expect(requests.map(offered)).toEqual([['look', 'pay'], ['look'], ['look', 'pay']])
    expect(requests).toMatchObject([
      modelOptions,
      { temperature: 0, seed: 7, headers: { a: '1', b: '2' }, providerOptions: { p: { a: 1, b: 2 } } },
      modelOptions,
    ])
  })

  test.each([
    [['look'], ['look'], 'The tools are: look.'],
    [[], [], 'The tools are: none.'],
  ])('with the active tools %j, no other runs or is asked about', async (activeTools, expected, told) => {
    const asked = []
    const { agent, ran } = setUp([calling('pay', 'look'), 'Done.'], {
      prepareStep: () => ({ activeTools }),
      permissions: { ask: ({ name }) => asked.push(name) && 'allow' },
    })
    const result = await agent.run('Go').result
    expect([ran, asked]).toEqual([expected, expected])
    expect(callOf(result, 'pay')).toMatchObject({ status: 'failed', content: expect.stringContaining(told) })
  })

  test('a model of the same name and another specification gets files in its own form', async () => {
    const newer = { ...scriptedModel(['Done.']), specificationVersion: 'v4' }
    const { agent, model } = setUp([LOOK], { prepareStep: ({ step }) => (step === 2 ? { model: newer } : {}) })
    await agent.run([{ type: 'file', mediaType: 'image/png', data: 'AAAA' }]).result
    const sent = [model, newer].map(({ requests }) => requests[0].prompt[1].content[0].data)
    expect(sent).toEqual(['AAAA', { type: 'data', data: 'AAAA' }])
  })

  test('changing the list afterwards activates nothing', async () => {
    const activeTools = ['look']
    const { agent, ran } = setUp(() => activeTools.push('pay') && calling('pay'), {
      prepareStep: () => ({ activeTools }),
      maxSteps: 1,
    })
    await agent.run('Go').result
    expect(ran).toEqual([])
  })

  test('the tool for a typed answer stays active', async () => {
    const { agent, model } = setUp([{ calls: [{ name: 'final_answer', args: { n: 1 } }] }], {
      output: z.object({ n: z.number() }),
      prepareStep: () => ({
        activeTools: [],
        modelOptions: { toolChoice: { type: 'tool', toolName: 'final_answer' } },
      }),
    })
    expect(await agent.run('Go').result).toMatchObject({ status: 'terminated', output: { n: 1 } })
    expect(offered(model.requests[0])).toEqual(['final_answer'])
  })

  test('a step with no tools is sent no toolChoice', async () => {
    const { agent, model } = setUp(['Done.'], {
      modelOptions: { toolChoice: 'required' },
      prepareStep: () => ({ activeTools: [] }),
    })
    await agent.run('Go').result
    expect(model.requests[0].toolChoice).toBeUndefined()
  })

  test.each([
    ['look', /a string\. Return an object/],
    [['look'], /an array/],
    [false, /a boolean/],
    [{ activeTool: ['look'] }, /the field "activeTool"/],
    [{ toolChoice: 'none' }, /Put toolChoice in modelOptions/],
    [{ activeTools: 'look' }, /not a list of names/],
    [{ activeTools: null }, /not a list of names/],
    [{ activeTools: ['look', 'fly'] }, /unknown tool "fly".*look, pay/],
    [{ system: 5 }, /a number as system/],
    [{ modelOptions: 'hot' }, /a string as modelOptions/],
    [{ model: 'gpt' }, /prepareStep returned a model.*the string "gpt"/],
    [{ activeTools: ['look'], modelOptions: { toolChoice: { type: 'tool', toolName: 'pay' } } }, /"pay".*not active/],
  ])('returning %j fails the run before its step, and the turn can go on', async (returned, message) => {
    const { agent } = setUp([LOOK, 'Done.'], { prepareStep: ({ step }) => (step === 2 ? returned : null) })
    const { status, error, messages } = await agent.run('Go').result
    expect([status, messages.length]).toEqual(['failed', 2])
    expect(error).toMatchObject({ code: expect.stringMatching(/^invalid-/), message: expect.stringMatching(message) })
    expect(await agent.run(undefined, { history: messages }).result).toMatchObject({ text: 'Done.' })
  })
})

describe('stopWhen', () => {
  test('ends the run as stopped once the calls of its step have their results', async () => {
    const { agent, model } = setUp([LOOK, calling('pay'), 'Paid.'], {
      stopWhen: ({ messages }) =>
        callsOf(messages).some(({ name, status }) => name === 'pay' && status === 'succeeded'),
    })
    const run = agent.run('Go')
    const types = (await eventsOf(run)).map(({ type }) => type)
    const result = await run.result
    expect(result).toMatchObject({ status: 'stopped', cause: { source: 'stop-when' }, finishReason: 'tool-calls' })
    expect(model.requests).toHaveLength(2)
    expect(types.slice(-2)).toEqual(['step-finish', 'finish'])
    expect(reportStop(result.messages, result).cause).toBe(" by the agent's stop condition")
    expect(await agent.run(undefined, { history: result.messages }).result).toMatchObject({ text: 'Paid.' })
  })

  test.each([
    ['completed', 'Done.', {}],
    ['terminated', { calls: [{ name: 'final_answer', args: { value: 1 } }] }, { output: z.number() }],
    ['stopped', 'No typed answer.', { output: z.number() }],
    ['stopped', LOOK, { maxSteps: 1 }],
  ])('the status is %s after the reply %j', async (status, reply, options) => {
    const { agent } = setUp([reply], { ...options, stopWhen: async () => true })
    expect(await agent.run('Go').result).toMatchObject({ status })
  })

  test('anything but a boolean, or nothing, fails the run', async () => {
    const { agent } = setUp([LOOK, LOOK], { stopWhen: ({ step }) => (step === 1 ? undefined : 'no') })
    const { error, messages } = await agent.run('Go').result
    expect([error.message, messages.length]).toEqual(['stopWhen must return true or false, not a string.', 3])
  })

  test('a sub-agent that it ends has not failed, and has its own steps, messages and usage', async () => {
    const seen = []
    const note = (who, stops) => (info) =>
      seen.push([who, info.step, textOf(info.messages[0]), info.usage.outputTokens, info.context]) && stops
    const helper = setUp([LOOK], { name: 'helper', stopWhen: note('helper', true) }).agent
    const lead = agentWith([LOOK, { calls: [{ name: 'helper', args: { prompt: 'Dig' }, callId: 'h' }] }, 'Done.'], {
      tools: [tool('look', () => ''), agentTool(helper, { description: 'Helps' })],
      stopWhen: note('lead', false),
    })
    const result = await lead.run('Go', { context: 'c' }).result
    expect(result.status).toBe('completed')
    expect(callOf(result, 'h')).toMatchObject({
      status: 'succeeded',
      content: expect.stringMatching(/look done\n.*stop condition/),
    })
    expect(seen).toEqual([
      ['lead', 1, 'Go', 1, 'c'],
      ['helper', 1, 'Dig', 1, 'c'],
      ['lead', 2, 'Go', 3, 'c'],
      ['lead', 3, 'Go', 4, 'c'],
    ])
  })
})

describe('system', () => {
  test('may be async, and is called once in a run', async () => {
    let calls = 0
    const { agent, model } = setUp([LOOK, 'Done.'], { system: async (user) => `${user} ${++calls}` })
    await agent.run('Go', { context: 'Ann' }).result
    expect(model.requests.map(systemOf)).toEqual(['Ann 1', 'Ann 1'])
  })

  test('must give a string', async () => {
    const { agent } = setUp([], { system: async () => ({ text: 'Hi' }) })
    expect((await agent.run('Go').result).error).toMatchObject({
      code: 'invalid-option',
      message: expect.stringContaining('not an object'),
    })
  })
})

describe.each(['system', 'prepareStep', 'stopWhen'])('%s', (name) => {
  test.each(STOP_MODES)('that hangs is ended by a %s stop, without any grace time', async (mode) => {
    const called = latch()
    const hook = (_, signal) => called.open(signal) ?? never()
    const { agent, model } = setUp([LOOK, 'Done.'], { [name]: hook, graceMs: 86_400_000 })
    const run = agent.run('Go')
    const signal = await called.opened
    run.stop(mode)
    const { status, cause, messages } = await run.result
    expect([status, cause, signal.aborted]).toEqual([
      mode === 'force' ? 'aborted' : 'stopped',
      { source: 'user' },
      true,
    ])
    const steps = name === 'stopWhen' ? 1 : 0
    expect([model.requests.length, messages.length]).toEqual([steps, steps + 1])
  })

  test('is not called after a stop', async () => {
    let calls = 0
    const run = setUp([LOOK], { [name]: () => void calls++ }).agent.run('Go')
    run.stop('graceful')
    await run.result
    expect(calls).toBe(0)
  })

  test('that throws fails the run, and leaves no call open', async () => {
    const thrown = new Error('The database is down.')
    const result = await setUp([calling('look')], { [name]: () => Promise.reject(thrown) }).agent.run('Go').result
    expect(result.error).toMatchObject({ code: name === 'system' ? 'run-failed' : 'hook-failed', cause: thrown })
    expect(statusesOf(result)).toEqual(name === 'stopWhen' ? { look: 'succeeded' } : {})
  })
})

test('hooks get copies, as of their step, and cannot change the conversation', async () => {
  const kept = []
  const spoil = ({ messages, usage }) => {
    for (const part of messages.flatMap(({ parts }) => parts)) Object.assign(part.args ?? part, { text: 'spoilt' })
    messages.length = 0
    usage.outputTokens = 99
  }
  const { agent, model } = setUp([LOOK, LOOK, 'Done.'], {
    prepareStep: (info) => void kept.push(info),
    stopWhen: spoil,
  })
  const run = agent.run('Go')
  const events = await eventsOf(run)
  const { messages, usage } = await run.result
  expect(JSON.stringify([messages, model.requests, kept])).not.toContain('spoilt')
  expect([events.reduce(applyEvent, []), usage.outputTokens]).toEqual([messages, 3])
  expect(kept.map(({ step, messages, usage }) => [step, messages.length, usage.outputTokens])).toEqual([
    [1, 1, 0],
    [2, 2, 1],
    [3, 3, 2],
  ])
})

test('a run that a hook starts is stopped with it, and its tokens count', async () => {
  const asked = latch()
  const router = agentWith(() => asked.open() ?? { text: 'Hm', hold: true })
  let inner
  const prepareStep = async () => {
    inner = router.run('Which model?')
    await inner.result
  }
  const run = setUp([], { prepareStep }).agent.run('Go')
  await asked.opened
  run.stop('graceful')
  expect(await run.result).toMatchObject({ status: 'stopped', usage: { incomplete: true } })
  expect(await inner.result).toMatchObject({ status: 'aborted' })
})

test.each([
  [{ prepareStep: {} }, /prepareStep must be a function/],
  [{ stopWhen: [() => true] }, /stopWhen must be a function, not an array/],
  [{ fallbackModels: scriptedModel([]) }, /must be an array of models/],
  [{ fallbackModels: [scriptedModel([]), 'gpt'] }, /fallbackModels\[1\].*the string "gpt"/],
])('a wrong option is refused by the constructor (%#)', (options, message) => {
  expect(() => agentWith([], options)).toThrow(message)
})
