// Abort while text is streaming, then continue the conversation.
import { setTimeout as sleep } from 'node:timers/promises'
import { deltaText, now, textOf } from '../mock-server.mjs'
import { accepted, during, eventually, load, type Scenario } from './kit.ts'

export const measure: Scenario = async (target) => {
  const bench = await load(target)
  await bench.start({ deltas: 100 }).run.done

  const partial = [0, 1, 2, 3, 4].map(deltaText).join('').trim()
  const shown = Promise.withResolvers<void>()
  let text = ''
  const { run, settled, requests } = bench.start(
    { deltas: 500, everyMs: 20, hold: true },
    {
      onDelta: (delta) => {
        text += delta
        if (text.includes(partial)) shown.resolve()
      },
    },
  )
  await during(run, shown.promise)
  // Abort from outside the delta callback, as a user would.
  await sleep(5)
  const abortedAt = now()
  run.abort()
  const settledAt = await settled

  // Stay idle first, so that reading the log does not delay the close being timed.
  await sleep(100)
  const closed = async () => (await requests())[0].closedAt
  await eventually(async () => (await closed()) !== null, 2000)
  const closedAt = await closed()
  const next = await bench.followUp(run)
  return {
    'abort to settled, ms': settledAt - abortedAt,
    'abort to socket closed, ms': closedAt === null ? 'still open' : closedAt - abortedAt,
    'partial text in next request': !!next?.messages.some((m) => m.role === 'assistant' && textOf(m).includes(partial)),
    'next request accepted': accepted(next),
  }
}
