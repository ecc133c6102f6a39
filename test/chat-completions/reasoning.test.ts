import { expect, test } from 'vitest'
import { chatCompletions } from '../../src/exports/models.ts'
import { partsOf } from '../../src/messages/index.ts'
import { delta, refuse, STOP, says, serve, sse } from './support.ts'

const CALL = { index: 0, id: 'c', type: 'function', function: { name: 'look', arguments: '{}' } }
const SENT_CALL = { id: 'c', type: 'function', function: CALL.function }
const SIGNED = { google: { thought_signature: 'sig' } }
const text = (fields) => ({ type: 'reasoning.text', index: 0, format: 'f', ...fields })
const thinking = (text) => ({ type: 'thinking', thinking: [{ type: 'text', text }] })

/** Serves one step with a call, and then plain replies, unless `check` finds a fault in a request. */
function serveStep(deltas, check = (_messages) => undefined) {
  return serve(({ messages }, response) => {
    const fault = check(messages)
    if (fault) return refuse(response, fault)
    return messages.length > 1 ? says('Done') : sse(...deltas.map((fields) => delta(fields)), STOP, '[DONE]')
  })
}

test.each([
  [
    'DeepSeek and Kimi',
    [{ reasoning_content: 'H' }, { reasoning_content: 'm', content: null }],
    { reasoning_content: 'Hm' },
  ],
  ['Groq and Cerebras', [{ reasoning: 'H' }, { reasoning: 'm', content: '' }], { reasoning: 'Hm' }],
  ['Mistral', [{ content: [thinking('H')] }, { content: [thinking('m')] }], { content: [thinking('Hm')] }],
  [
    'OpenRouter',
    [
      { reasoning: 'H', reasoning_details: [text({ text: 'H', signature: '' })] },
      { reasoning_details: [text({ text: 'm' })] },
      { content: 'So', reasoning_details: [] },
      { reasoning_details: [text({ signature: 'sig' }), { type: 'reasoning.encrypted', index: 0, data: 'x' }] },
    ],
    {
      content: 'So',
      reasoning_details: [text({ text: 'Hm', signature: 'sig' }), { type: 'reasoning.encrypted', index: 0, data: 'x' }],
    },
  ],
])('reasoning in the form of %s is shown, and goes back in that form to that model alone', async (_, deltas, echo) => {
  const { agent, requests, baseURL } = await serveStep([...deltas, { tool_calls: [CALL] }])
  const { messages } = await agent.run('Go').result
  expect(
    partsOf(messages[1], 'reasoning')
      .map(({ text }) => text)
      .join(''),
  ).toBe('Hm')
  const step = { role: 'assistant', content: null, tool_calls: [SENT_CALL] }
  expect(requests[1].body.messages[1]).toEqual({ ...step, ...echo })

  const other = agent.with({ model: chatCompletions({ baseURL, model: 'other' }) })
  await other.run('More', { history: messages }).result
  expect(requests[2].body.messages[1]).toEqual({
    ...step,
    content: typeof echo.content === 'string' ? echo.content : null,
  })
})

test("Gemini's thought signatures go back unchanged, to that model alone", async () => {
  const { agent, requests, baseURL } = await serveStep([
    { content: 'So', extra_content: SIGNED },
    { tool_calls: [{ ...CALL, extra_content: SIGNED }] },
  ])
  const { messages } = await agent.run('Go').result
  expect(requests[1].body.messages[1]).toMatchObject({ extra_content: SIGNED, tool_calls: [{ extra_content: SIGNED }] })
  await agent.with({ model: chatCompletions({ baseURL, model: 'other' }) }).run('More', { history: messages }).result
  expect(JSON.stringify(requests[2].body)).not.toContain('extra_content')
})

test.each([
  'Missing `reasoning_content` field in the assistant message at message index 1.',
  'The `reasoning_content` in the thinking mode must be passed back to the API.',
  'thinking is enabled but reasoning_content is missing in assistant tool call message at index 1',
])('a server that says "%s" gets the field on every step with calls from then on', async (fault) => {
  const lacks = (messages) => messages.some((message) => message.tool_calls && !message.reasoning_content)
  const { agent, requests } = await serveStep([{ tool_calls: [CALL] }], (messages) => lacks(messages) && fault)
  const { messages, status } = await agent.run('Go').result
  expect([status, (await agent.run('More', { history: messages }).result).status]).toEqual(['completed', 'completed'])
  expect(requests.map(({ body }) => lacks(body.messages))).toEqual([false, true, false, false])
})

test('plain reasoning still goes back after a summary, and under a new system prompt', async () => {
  const usage = { choices: [], usage: { prompt_tokens: 900, completion_tokens: 1 } }
  const step = sse(delta({ reasoning_content: 'Hm' }), delta({ tool_calls: [CALL] }), STOP, usage)
  const { agent, requests } = await serve((_body, _response, index) => (index === 0 ? step : says('Done')))
  const history = ['user', 'assistant'].map((role) => ({ role, content: 'Long ago. '.repeat(100) }))
  const { messages } = await agent.with({ contextWindow: 1_000 }).run('Go', { history }).result
  await agent.with({ system: 'New' }).run('More', { history: messages }).result
  for (const { body } of requests.slice(2)) {
    expect(JSON.stringify(body)).toContain('was summarised')
    expect(body.messages.find((message) => message.tool_calls).reasoning_content).toBe('Hm')
  }
  expect(requests).toHaveLength(4)
})
