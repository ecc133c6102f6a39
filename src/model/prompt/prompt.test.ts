import { expect, test } from 'vitest'
import { callOptions } from '../request.ts'
import { toPrompt } from './prompt.ts'

const V3 = { prefix: 'p', version: 'v3', textOnlyResults: false }
const message = (role, ...parts) => ({ id: 'm', role, createdAt: 0, parts })
const call = (fields) => message('assistant', { type: 'tool', callId: 'c', name: 'shell', args: {}, ...fields })
const outputOf = (fields, target = V3) => toPrompt([call(fields)], target)[1].content[0].output

test.each([
  ['pending', '', 'This call was never started.'],
  ['running', '', 'This call was interrupted, and may have partly run.'],
  ['running', 'line 1', 'This call was interrupted, and may have partly run. Its output so far:\nline 1'],
  ['denied', 'Denied by the user.', 'Denied by the user.'],
  ['failed', ' ', 'The call ended with status "failed" and no output.'],
])('a %s call with the output %j is an error that says so', (status, content, value) => {
  expect(outputOf({ status, content })).toEqual({ type: 'error-text', value })
})

test('a result is never blank', () => {
  expect(outputOf({ status: 'succeeded', content: [] })).toEqual({ type: 'text', value: '(no output)' })
})

test('half a surrogate pair in arguments or a result is replaced', () => {
  const prompt = toPrompt([call({ status: 'succeeded', args: { deep: ['\ud83d'] }, content: '\ude00' })], V3)
  expect(JSON.stringify(prompt)).not.toContain('\\ud')
})

test('files take the form that the specification asks for', () => {
  const url = new URL('https://example.com/a.png')
  const files = [message('user', ...['AAAA', url.href].map((data) => ({ type: 'file', mediaType: 'image/png', data })))]
  const dataFor = (version) => toPrompt(files, { ...V3, version })[0].content.map(({ data }) => data)
  expect(dataFor('v3')).toEqual(['AAAA', url])
  expect(dataFor('v4')).toEqual([
    { type: 'data', data: 'AAAA' },
    { type: 'url', url },
  ])
  const content = [{ type: 'image', mediaType: 'image/png', data: 'AAAA' }]
  expect(outputOf({ status: 'succeeded', content }, { ...V3, version: 'v4' }).value).toEqual([
    { type: 'file', mediaType: 'image/png', data: { type: 'data', data: 'AAAA' } },
  ])
})

test('each step converts only the messages that are new, and gives what a fresh conversion would', () => {
  const request = { model: { provider: 'p', modelId: 'm', specificationVersion: 'v3' }, tools: [] }
  const messages = [message('user', { type: 'text', text: 'Hi' }), message('assistant')]
  const first = callOptions(request, messages).prompt
  messages.splice(1, 1, message('assistant', { type: 'text', text: 'Hello' }), message('assistant'))
  const second = callOptions(request, messages).prompt
  expect(second[0]).toBe(first[0])
  expect([first.length, second]).toEqual([1, callOptions(request, [...messages]).prompt])
})

test('a reply never follows a reply, and what stands between them stays there', () => {
  const messages = [message('assistant', { type: 'text', text: 'One' }), message('assistant')]
  const first = toPrompt(messages, V3)
  expect(first.map(({ role }) => role)).toEqual(['assistant', 'user'])
  expect(toPrompt([...messages, message('user', { type: 'text', text: 'Hi' })], V3).slice(0, 2)).toEqual(first)
})

test.each([
  ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', { bedrock: { cachePoint: { type: 'default' } } }],
  ['anthropic.claude-3-haiku-20240307-v1:0', undefined],
  ['meta.llama3-70b-instruct-v1:0', undefined],
])("on Bedrock's Converse API, the last message to %s has the options %j", (modelId, options) => {
  const request = { model: { provider: 'amazon-bedrock', modelId, specificationVersion: 'v3' }, tools: [] }
  const { prompt } = callOptions(request, [message('user', { type: 'text', text: 'Hi' }), message('assistant')])
  expect(prompt[0].providerOptions).toEqual(options)
})

test('a call with no name goes back with one', () => {
  const names = toPrompt([call({ name: '', status: 'failed', content: 'No' })], V3).map(
    ({ content }) => content[0].toolName,
  )
  expect(names).toEqual(['unnamed', 'unnamed'])
})
