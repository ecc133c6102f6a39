import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { eventStream } from './sse.ts'

function opened() {
  const { readable, writable } = new TransformStream()
  const writer = writable.getWriter()
  const writes = []
  const body = eventStream(readable.values(), { stallMs: 1_000, onEnd() {}, mayWait: ({ offset }) => offset > 0 })
  void body.pipeTo(new WritableStream({ write: (bytes) => void writes.push(String(bytes).match(/(?<=id: )\d+/g)) }))
  let id = 0
  async function send(event) {
    await writer.write({ ...event, id: ++id })
    await nextTurn()
    await nextTurn()
  }
  return { writes, send }
}

test('more text waits for its turn, but the first text does not, and the end of a run takes the rest along', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => vi.useRealTimers())
  const { writes, send } = opened()
  for (const offset of [0, 1, 2]) await send({ type: 'text-delta', offset, text: 'a' })
  expect(writes).toEqual([['1']])
  await send({ type: 'finish' })
  expect(writes).toEqual([['1'], ['2', '3', '4']])
})

test('however many streams there are, text waits 250 ms at most', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
  onTestFinished(() => vi.useRealTimers())
  const streams = Array.from({ length: 1_000 }, opened)
  await Promise.all(streams.map(({ send }) => send({ type: 'text-delta', offset: 1, text: 'a' })))
  vi.advanceTimersByTime(250)
  await nextTurn()
  expect(streams.filter(({ writes }) => writes.length === 1)).toHaveLength(1_000)
})
