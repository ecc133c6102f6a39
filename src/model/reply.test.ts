import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { Scope } from '../scope/index.ts'
import { assertModel, streamReply } from './index.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

/** A reply from a model that ignores its signal. */
function start(doStream) {
  const scope = new Scope()
  const model = { specificationVersion: 'v3', provider: 'deaf', modelId: 'one', doStream }
  const limits = { maxRetries: 0, retryDelayMs: 0, stallTimeoutMs: 1_000 }
  const emit = vi.fn()
  const reply = streamReply({ model, tools: [] }, { messages: [], messageId: 'm', scope, emit, ...limits })
  return { reply, emit, stop: () => scope.stop('auto', { source: 'user' }) }
}

test('a stop does not wait for a model that ignores it, and cancels the stream when that comes', async () => {
  let respond: (response: unknown) => void
  const { reply, stop } = start(() => new Promise((resolve) => (respond = resolve)))
  stop()
  expect(await reply).toMatchObject({ end: 'cut', usage: { incomplete: true } })
  expect(vi.getTimerCount()).toBe(0)
  await new Promise((cancel) => respond({ stream: new ReadableStream({ cancel }) }))
})

test('a slow stream has not stalled as long as something comes', async () => {
  let source: ReadableStreamDefaultController
  const { reply, emit } = start(async () => ({ stream: new ReadableStream({ start: (made) => (source = made) }) }))
  for (let count = 0; count < 5; count++) {
    source.enqueue({ type: 'text-delta', id: '0', delta: 'a' })
    await vi.advanceTimersByTimeAsync(900)
  }
  expect(emit).toHaveBeenCalledTimes(5)
  await vi.advanceTimersByTimeAsync(100)
  expect(await reply).toMatchObject({ end: 'failed', error: { code: 'stream-stalled' } })
  expect(vi.getTimerCount()).toBe(0)
})

test.each([
  [{ unified: 'interrupted' }, 'failed'],
  [{ unified: 'error' }, 'failed'],
  [{ unified: 'other' }, 'failed'],
  [{ unified: 'other', raw: 'pause' }, 'finished'],
  [{ unified: 'length' }, 'finished'],
])('a reply whose finish is %j has %s', async (finishReason, end) => {
  const finish = { type: 'finish', finishReason, usage: { inputTokens: {}, outputTokens: {} } }
  const { reply } = start(async () => ({ stream: ReadableStream.from([finish]) }))
  expect(await reply).toMatchObject({ end })
})

test.each([new Error('boom'), 'boom', undefined])('a model that throws %s fails the reply', async (thrown) => {
  const { reply } = start(() => {
    throw thrown
  })
  expect(await reply).toMatchObject({ end: 'failed', error: { code: 'model-error' } })
})

test.each([
  [undefined, /No model/],
  ['openai/gpt-5', /the string "openai\/gpt-5"/],
  [() => {}, /not called with an id/],
  [Promise.resolve(), /not awaited/],
  [{ specificationVersion: 'v3' }, /no doStream/],
  [{ specificationVersion: 'v2', doStream() {} }, /specification v2/],
])('%s is refused as a model', (model, message) => {
  expect(() => assertModel(model)).toThrow(message)
})
